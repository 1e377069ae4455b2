//! Generated files that the user may take over. The first line is a comment with a checksum of the rest, so
//! any edit, and any save from GTKWave, marks a file as the user's.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use sha2::{Digest, Sha256};

use crate::Error;

pub(super) fn write_unless_edited(path: &Path, comment: &str, text: &str) -> Result<(), Error> {
    match fs::read(path) {
        Ok(old) => {
            let rest = old.splitn(2, |&byte| byte == b'\n').nth(1).unwrap_or_default();
            if old != stamped(comment, rest) {
                return Ok(());
            }
        }
        Err(error) if error.kind() == ErrorKind::NotFound => {}
        Err(cause) => return Err(Error::Read { path: path.into(), cause }),
    }
    let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
    folder.and_then(|()| fs::write(path, stamped(comment, text.as_bytes()))).map_err(|cause| {
        // Half a file would pass for an edited one.
        fs::remove_file(path).ok();
        Error::Write { path: path.into(), cause }
    })
}

fn stamped(comment: &str, text: &[u8]) -> Vec<u8> {
    let checksum: String = Sha256::digest(text)[..8].iter().map(|byte| format!("{byte:02x}")).collect();
    [format!("{comment} warptick rewrites this file until you change it ({checksum})\n").as_bytes(), text]
        .concat()
}
