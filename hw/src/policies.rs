//! Makes a policy of every file `hw/policies/policy_NAME.sv`, so that a new one is one new file.

use crate::Rtl;

const BANK: &str = "hw/partition/policy_bank.sv";

impl Rtl {
    /// The names that a scenario may give as its policy, sorted.
    pub fn policies(&self) -> Vec<String> {
        let names = self
            .files()
            .filter_map(|(file, _)| file.strip_prefix("hw/policies/policy_")?.strip_suffix(".sv"));
        names.map(str::to_owned).collect()
    }

    /// Rewrites the policy bank's list to match the files. [`Rtl::read`] does this by itself.
    pub fn register_policies(&mut self) {
        let names = self.policies();
        let Some(bank) = self.get(BANK) else { return };
        let mut entries =
            Some(names.iter().enumerate().map(|(index, name)| format!("  `POLICY({index}, {name})\n")));
        let rewritten: String = bank
            .split_inclusive('\n')
            .map(|line| match line.trim_start() {
                text if text.starts_with("localparam int NumPolicies") => {
                    format!("  localparam int NumPolicies = {};\n", names.len())
                }
                text if text.starts_with("`POLICY(") => entries.take().into_iter().flatten().collect(),
                _ => line.to_owned(),
            })
            .collect();
        self.set(BANK, rewritten);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bank_lists_every_policy_and_takes_in_a_new_file() {
        let mut rtl = Rtl::embedded();
        rtl.register_policies();
        assert_eq!(rtl.get(BANK), Rtl::embedded().get(BANK));

        let before = rtl.policies().len();
        rtl.set("hw/policies/policy_a_new_one.sv", "");
        rtl.register_policies();
        let bank = rtl.get(BANK).unwrap();
        assert!(bank.contains("`POLICY(0, a_new_one)\n"));
        assert!(bank.contains(&format!("NumPolicies = {};", before + 1)));
        assert_eq!(bank.matches("`POLICY(").count(), before + 1);
    }
}
