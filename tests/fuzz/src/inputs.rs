//! Whole audits of archives and images, which the product reads only from files.

use cargo_cudalink::parsers::gather_one;
use std::fs;
use std::hint::black_box;
use std::path::Path;

/// Separates the files of an image in one input.
const SEPARATOR: u8 = 0xff;

fn audit(path: &Path) {
    black_box(gather_one(path).and_then(|inputs| inputs.audit()).is_ok());
}

/// A tar, zip or Debian archive, compressed or not. Reading it must create no file.
pub fn archive(data: &[u8]) {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("input");
    fs::write(&path, data).unwrap();

    audit(&path);
    assert_eq!(dir.path().read_dir().unwrap().count(), 1);
}

/// The manifest, the configuration, the entry script and `/etc/passwd` of an image. The archive
/// around them is made here, because a changed byte in it would only fail a checksum.
pub fn image(data: &[u8]) {
    let mut parts = data.split(|byte| *byte == SEPARATOR);
    let [manifest, config, script, passwd] = [(); 4].map(|()| parts.next().unwrap_or_default());

    let mut layer = tar::Builder::new(Vec::new());
    for (name, content) in [
        ("bin/sh", &b"\x7fELF"[..]),
        ("bin/gosu", b"\x7fELF"),
        ("app/.wh.old", b""),
        ("app/start", script),
        ("etc/passwd", passwd),
        ("etc/group", passwd),
    ] {
        let mut header = tar::Header::new_gnu();
        header.set_mode(0o755);
        header.set_size(content.len() as u64);
        layer.append_data(&mut header, name, content).unwrap();
    }

    let dir = tempfile::tempdir().unwrap();
    let write = |name: &str, content: &[u8]| fs::write(dir.path().join(name), content).unwrap();
    write("layer.tar", &layer.into_inner().unwrap());
    write("config.json", config);
    if manifest.starts_with(b"[") {
        write("manifest.json", manifest);
    } else {
        write("index.json", manifest);
        write("oci-layout", b"{}");
        std::os::unix::fs::symlink(".", dir.path().join("blobs")).unwrap();
    }
    audit(dir.path());
}
