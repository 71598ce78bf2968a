//! The user that a container runs as, and what Linux lets that user do with a file.

use super::status::Rights;

/// A user of the audited machine.
#[derive(Clone, Debug, PartialEq)]
pub struct User {
    /// The name in the image's `/etc/passwd`, or the number of a user who is not listed there.
    pub name: String,
    pub uid: u32,
    /// The user's groups. The primary group comes first.
    pub gids: Vec<u32>,
}

/// A kind of access to a file. Each value is the matching bit of an `rwx` triple in a file's mode.
#[derive(Clone, Copy, Debug)]
pub enum Permission {
    Read = 4,
    /// For a directory, this is the permission to enter it.
    Execute = 1,
}

impl User {
    /// Whether the user is the superuser, under any name.
    pub fn is_root(&self) -> bool {
        self.uid == 0
    }

    /// Whether the user has `permission` for a file with these `rights`.
    pub fn may(&self, permission: Permission, rights: Rights) -> bool {
        // A mode has three bits each for the owner, the group and all others.
        let users_bits = if rights.uid == self.uid {
            rights.mode >> 6
        } else if self.gids.contains(&rights.gid) {
            rights.mode >> 3
        } else {
            rights.mode
        };
        self.is_root() || (users_bits & permission as u32) != 0
    }

    /// Whether a program that this user starts runs with rights that the user lacks, through
    /// setuid, setgid or capabilities. Only then does Linux set `AT_SECURE`, which puts the loader
    /// in secure mode. See `cap_bprm_creds_from_file` in Linux's `security/commoncap.c`.
    pub fn gains_rights(&self, program: Rights, has_capabilities: bool) -> bool {
        (program.is_setuid() && program.uid != self.uid)
            || (program.is_setgid() && self.gids.first() != Some(&program.gid))
            || (has_capabilities && !self.is_root())
    }
}
