//! The reader of `$readmemh` and `$readmemb` files. Whatever in one is no word or address is an error.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use warptick_compiler::eval::number::parse_digits;

pub(super) struct Loader {
    path: PathBuf,
    text: Vec<u8>,
    at: usize,
    radix: u8,
    address: i64,
    step: i64,
    range: RangeInclusive<i64>,
    /// How many words each address has.
    row: i64,
    /// The warning for a file with more words than were to be loaded.
    pub surplus: Option<String>,
}

impl Loader {
    /// `bounds` are the memory's lowest and highest addresses, then any start and finish.
    pub fn open(path: PathBuf, radix: u8, row: i64, bounds: &[i64]) -> Result<Loader, String> {
        let memory = bounds[0]..=bounds[1];
        if let Some(address) = bounds[2..].iter().find(|address| !memory.contains(address)) {
            return Err(format!(
                "address {address} is outside the memory's range, {} to {}",
                bounds[0], bounds[1]
            ));
        }
        let (start, finish) = (*bounds.get(2).unwrap_or(&bounds[0]), *bounds.get(3).unwrap_or(&bounds[1]));
        let text =
            std::fs::read(&path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
        Ok(Loader {
            at: if text.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 },
            path,
            text,
            radix,
            address: start * row,
            step: if finish < start { -1 } else { 1 },
            range: start.min(finish) * row..=start.max(finish) * row + (row - 1),
            row,
            surplus: None,
        })
    }

    /// Fills `word` with the next word, and gives its address.
    pub fn next(&mut self, word: &mut [u64]) -> Result<Option<i64>, String> {
        loop {
            let rest = self.text[self.at..].trim_ascii_start();
            self.at = self.text.len() - rest.len();
            let length = match rest {
                [] => return Ok(None),
                [b'/', b'/', ..] => rest.iter().position(|&byte| byte == b'\n').unwrap_or(rest.len()),
                [b'/', b'*', inside @ ..] => {
                    let end = inside.windows(2).position(|pair| pair == b"*/");
                    end.ok_or_else(|| self.error("this comment never ends"))? + 4
                }
                [first, others @ ..] => {
                    let length = others.iter().position(|&byte| byte.is_ascii_whitespace() || byte == b'/');
                    let token = &rest[..1 + length.unwrap_or(others.len())];
                    let shown = || token[..token.len().min(40)].escape_ascii();
                    if *first != b'@' {
                        if !parse_digits(token, self.radix, word) {
                            let radix = if self.radix == 2 { "binary" } else { "hexadecimal" };
                            return Err(self.error(&format!("`{}` is not a {radix} number", shown())));
                        }
                        let address = self.address;
                        (self.at, self.address) = (self.at + token.len(), address.wrapping_add(self.step));
                        if !self.range.contains(&address) {
                            self.surplus =
                                Some(self.error("the words from here on do not fit, and were not loaded"));
                            return Ok(None);
                        }
                        return Ok(Some(address));
                    }
                    let mut address = [0, 0];
                    let is_number =
                        token.len() > 1 && parse_digits(&token[1..], 16, &mut address) && address[1] == 0;
                    if !is_number || !self.range.contains(&(address[0] as i64).saturating_mul(self.row)) {
                        let (low, high) = (self.range.start() / self.row, self.range.end() / self.row);
                        return Err(
                            self.error(&format!("`{}` is no address from {low:x} to {high:x}", shown()))
                        );
                    }
                    self.address = address[0] as i64 * self.row;
                    token.len()
                }
            };
            self.at += length;
        }
    }

    #[cold]
    fn error(&self, cause: &str) -> String {
        let line = 1 + self.text[..self.at].iter().filter(|&&byte| byte == b'\n').count();
        format!("{}:{line}: {cause}", self.path.display())
    }
}
