//! The packaged crates hold every file that the program embeds.

mod outside {
    use std::path::Path;
    use std::process::Command;

    use warptick_hw::Rtl;
    use warptick_studies::examples::SCENARIOS;

    #[test]
    #[ignore = "needs cargo and a git checkout"]
    fn each_package_lists_what_its_crate_embeds() {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
        // The testbenches reach the package through the link `hw/.testbenches`.
        let in_package = |name: &str| name.strip_prefix("hw/").map_or(format!(".{name}"), str::to_owned);
        let rtl: Vec<_> = Rtl::embedded().files().map(|(name, _)| in_package(name)).collect();
        let scenarios = SCENARIOS
            .iter()
            .map(|(name, _)| *name)
            .chain(["sweep"])
            .map(|name| format!("scenarios/{name}.toml"));
        let views = root
            .join("waveforms/views")
            .read_dir()
            .unwrap()
            .map(|entry| format!("views/{}", entry.unwrap().file_name().display()));
        for (package, embedded) in [
            ("warptick-hw", rtl),
            ("warptick-studies", scenarios.chain(["kernels.toml".to_owned()]).collect()),
            ("warptick-waveforms", views.collect()),
        ] {
            let output = Command::new(env!("CARGO"))
                .current_dir(&root)
                .args(["package", "--list", "--allow-dirty", "-p", package])
                .output()
                .unwrap();
            assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
            let listed = String::from_utf8(output.stdout).unwrap();
            let missing: Vec<_> =
                embedded.iter().filter(|name| !listed.lines().any(|line| line == *name)).collect();
            assert!(missing.is_empty(), "{package} lacks {missing:?}");
        }
    }
}
