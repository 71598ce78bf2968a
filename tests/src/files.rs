//! Making files in a sandbox. Each function makes the directories that it needs.

use std::fs;
use std::path::Path;

/// Frees a name. Writing to a file that is there could go through a hard link into the cache.
pub(crate) fn make_room_for(path: &Path) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    if path.symlink_metadata().is_ok() {
        fs::remove_file(path).unwrap();
    }
}

pub fn write(path: &Path, content: impl AsRef<[u8]>) {
    make_room_for(path);
    fs::write(path, content).unwrap();
}

pub fn symlink(target: impl AsRef<Path>, link: &Path) {
    make_room_for(link);
    #[cfg(unix)]
    std::os::unix::fs::symlink(target, link).unwrap();
    #[cfg(windows)]
    std::os::windows::fs::symlink_file(target, link).unwrap();
}

#[cfg(unix)]
pub fn set_mode(path: &Path, mode: u32) {
    use std::os::unix::fs::PermissionsExt;
    fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
}

/// Merges a file or a tree into `to`, as hard links where the file system allows that.
pub fn link_tree(from: &Path, to: &Path) {
    mirror(from, to, |from, to| {
        if fs::hard_link(from, to).is_err() {
            copy_file(from, to);
        }
    });
}

pub fn copy_tree(from: &Path, to: &Path) {
    mirror(from, to, copy_file);
}

fn copy_file(from: &Path, to: &Path) {
    fs::copy(from, to).unwrap();
}

/// Symlinks stay symlinks, and cargo's build directories are left out.
fn mirror(from: &Path, to: &Path, place_file: fn(&Path, &Path)) {
    if let Ok(target) = from.read_link() {
        symlink(target, to);
    } else if from.is_dir() {
        fs::create_dir_all(to).unwrap();
        for name in from.read_dir().unwrap().map(|entry| entry.unwrap().file_name()) {
            if name != "target" {
                mirror(&from.join(&name), &to.join(name), place_file);
            }
        }
    } else {
        make_room_for(to);
        place_file(from, to);
    }
}
