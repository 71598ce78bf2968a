//! Inputs that the audit cannot judge. Each gets a finding, so that none is skipped silently.

use super::finding::{Finding, Level};
use super::policy::Policy;
use super::report::Artifact;
use super::rules::{BAD_LIBRARY, NOT_CHECKED};
use super::vendor::is_driver;
use crate::helper::util::files::name_of;
use crate::util::text::display_path;
use crate::vfs::archive::UnreadFormat;
use std::path::PathBuf;
use std::rc::Rc;

/// A file that the user named or has in an audited directory, and that the audit could not load.
#[derive(Debug)]
pub struct Unjudged {
    pub path: PathBuf,
    pub why: WhyUnjudged,
    /// The policy whose exceptions apply to the file's finding.
    pub policy: Rc<Policy>,
}

/// The reason that a file could not be judged.
#[derive(Debug)]
pub enum WhyUnjudged {
    /// The file is a binary for a system other than Linux and Windows.
    OtherSystem {
        /// What the file is, such as "a macOS binary".
        kind: &'static str,
        /// Whether the file is in a wheel for Linux or Windows, and the wheel's Python package
        /// always loads the file.
        is_needed: bool,
    },
    /// Reading the file gave this error. It is a wheel, or a binary in someone else's package.
    Damaged(String),
    /// The file is a symlink whose target does not exist.
    DanglingLink {
        /// The link's own path, with the symlinks of its directory resolved.
        link: PathBuf,
        target: PathBuf,
        /// Whether the link is named like a program or a library.
        may_be_binary: bool,
    },
    /// The file is an archive or an image. Those are opened only if the user names them.
    Archive,
    /// The file is a program that carries its real files in a format that is not read.
    PackedProgram(&'static UnreadFormat),
    /// The file is a symlink to a directory that holds the audited directory.
    LinkUpwards,
    /// The file is a workspace's manifest, and cargo gave this error when asked for the members.
    UnknownMembers(String),
}

impl Unjudged {
    /// Makes the file's entry in the report, which has one finding.
    pub(super) fn artifact(&self) -> Artifact {
        Artifact::unloaded(&self.path, vec![self.finding()])
    }

    fn finding(&self) -> Finding {
        let (name, path) = (name_of(&self.path), display_path(&self.path));

        match &self.why {
            WhyUnjudged::OtherSystem { kind, is_needed: true } => {
                let message = format!("the package loads {path}, but it is {kind}");
                Finding::about_file(&BAD_LIBRARY, &name, &self.path, message).help(
                    "delete what earlier builds left in the package, and build the wheel again",
                )
            }
            WhyUnjudged::OtherSystem { kind, is_needed: false } => {
                self.not_checked(format!("{path} was not checked: it is {kind}")).for_information()
            }
            WhyUnjudged::Damaged(cause) => self
                .not_checked(format!("{path} was not checked: {cause}"))
                .level(Level::Warning)
                .help("get an undamaged copy, or delete it"),
            WhyUnjudged::DanglingLink { target, may_be_binary, .. } => {
                // A link to the driver is expected to dangle on a machine without a GPU.
                let matters = *may_be_binary && !is_driver(&name);
                let target = target.display();
                self.not_checked(format!("{path} is a symlink to {target}, which leads nowhere"))
                    .level(if matters { Level::Warning } else { Level::Note })
                    .help("put the file that it names in place, or delete the link")
            }
            WhyUnjudged::Archive => self
                .not_checked(format!("{path} was not checked: it is an archive"))
                .level(Level::Note)
                .help("name it on the command line, if it is shipped"),
            WhyUnjudged::PackedProgram(format) => self
                .not_checked(format!("{path} was not checked: it is {}", format.description))
                .level(Level::Warning)
                .help(format.help()),
            WhyUnjudged::LinkUpwards => self
                .not_checked(format!("{path} was not followed: it leads to a directory further up"))
                .for_information(),
            WhyUnjudged::UnknownMembers(cause) => self
                .not_checked(format!("the policies of the members of {path} were not read"))
                .level(Level::Warning)
                .note(cause.lines().next().unwrap_or_default())
                .help("make `cargo metadata --no-deps` work, or pass `--manifest-path`"),
        }
    }

    fn not_checked(&self, message: String) -> Finding {
        Finding::about_file(&NOT_CHECKED, &name_of(&self.path), &self.path, message)
    }
}
