//! Paths in a form that is the same in every checkout.
//!
//! A cache is shared between checkouts. So its keys and stored messages are in *portable* form, in
//! which a name such as `<project>` stands for a directory that differs between them.

use std::cmp::Reverse;
use std::path::Path;

#[derive(Debug)]
pub struct Placeholders {
    /// Each placeholder with its directory, innermost first.
    dirs: Vec<(&'static str, String)>,
}

impl Placeholders {
    pub fn new(project: &Path, out_dir: &Path, toolkit: Option<&Path>) -> Self {
        let named =
            [("<out>", Some(out_dir)), ("<toolkit>", toolkit), ("<project>", Some(project))];

        let mut dirs = Vec::new();
        for (name, dir) in named {
            // Replacing the root directory would replace every slash.
            if let Some(dir) = dir.filter(|dir| dir.parent().is_some()) {
                dirs.push((name, dir.to_string_lossy().into_owned()));
            }
        }
        dirs.sort_by_key(|(_, dir)| Reverse(dir.len()));
        Self { dirs }
    }

    /// The portable form of a text that may have paths anywhere in it.
    pub fn portable(&self, text: &str) -> String {
        self.dirs.iter().fold(text.to_owned(), |text, (name, dir)| text.replace(dir, name))
    }

    /// The portable form of one path.
    pub fn portable_path(&self, path: &str) -> String {
        for (name, dir) in &self.dirs {
            if let Some(rest) = path.strip_prefix(dir) {
                return format!("{name}{rest}");
            }
        }
        path.to_owned()
    }

    /// The reverse of [`Self::portable`].
    pub fn local(&self, text: &str) -> String {
        self.dirs.iter().fold(text.to_owned(), |text, (name, dir)| text.replace(name, dir))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_innermost_directory_names_a_path() {
        let [project, out_dir, toolkit] = ["/my app", "/my app/out", "/"].map(Path::new);
        let placeholders = Placeholders::new(project, out_dir, Some(toolkit));

        assert_eq!(placeholders.portable("/my app/a.h, /usr/b.h"), "<project>/a.h, /usr/b.h");
        assert_eq!(placeholders.portable_path("/my app/out/c.h"), "<out>/c.h");
        assert_eq!(placeholders.local("<out>/c.h"), "/my app/out/c.h");
    }
}
