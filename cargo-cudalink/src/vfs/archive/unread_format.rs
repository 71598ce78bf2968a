//! Recognising the formats that are not read, so that each can be refused by its name.

use crate::util::error::Failure;
use goblin::elf::header::ELFMAG;
use std::path::Path;

/// A kind of archive, package or image that the audit does not read.
#[derive(Debug)]
pub struct UnreadFormat {
    /// What a file of this format is, such as "an RPM package".
    pub description: &'static str,
    /// The command that unpacks such a file.
    unpacker: &'static str,
    /// The bytes by which the format is recognised, each with its offset. All must match.
    marks: &'static [(usize, &'static [u8])],
}

/// A conda package is a zip archive of two compressed tar archives.
static CONDA: UnreadFormat = UnreadFormat {
    description: "a conda package",
    unpacker: "micromamba package extract FILE DIR",
    marks: &[(0, b"PK\x03\x04")],
};

#[rustfmt::skip]
static FORMATS: [UnreadFormat; 13] = [
    // https://github.com/AppImage/AppImageSpec/blob/master/draft.md#image-format
    format("an AppImage", "./FILE --appimage-extract", &[(0, ELFMAG), (8, b"AI\x02")]),
    format("an AppImage", "7z x FILE", &[(0, ELFMAG), (8, b"AI\x01")]),
    format("an RPM package", "rpm2cpio FILE | cpio -id", &[(0, b"\xed\xab\xee\xdb")]),
    format("a squashfs image or a snap", "unsquashfs FILE", &[(0, b"hsqs")]),
    format("an Apptainer image", "apptainer build --sandbox DIR FILE", &[(32, b"SIF_MAGIC")]),
    format("a 7z archive", "7z x FILE", &[(0, b"7z\xbc\xaf\x27\x1c")]),
    format("a RAR archive", "unrar x FILE", &[(0, b"Rar!\x1a\x07")]),
    format("a cpio archive", "cpio -id < FILE", &[(0, b"070701")]),
    format("a Windows installer", "msiextract FILE", &[(0, b"\xd0\xcf\x11\xe0")]),
    format("compressed with bzip2", "tar -xjf FILE", &[(0, b"BZh"), (4, b"1AY&SY")]),
    format("compressed with lz4", "lz4 -dc FILE | tar -x", &[(0, b"\x04\x22\x4d\x18")]),
    format("compressed with lzip", "tar --lzip -xf FILE", &[(0, b"LZIP\x01")]),
    format("compressed with lzma", "tar --lzma -xf FILE", &[(0, b"\x5d\0\0"), (5, &[0xff; 8])]),
];

const fn format(
    description: &'static str,
    unpacker: &'static str,
    marks: &'static [(usize, &'static [u8])],
) -> UnreadFormat {
    UnreadFormat { description, unpacker, marks }
}

impl UnreadFormat {
    /// Detects the format of the file at `path`, whose first bytes are `head`.
    pub fn detect(path: &Path, head: &[u8]) -> Option<&'static Self> {
        if path.extension().is_some_and(|extension| extension == "conda") && CONDA.matches(head) {
            return Some(&CONDA);
        }
        Self::from_head(head)
    }

    /// Detects the format from a file's first bytes alone.
    pub fn from_head(head: &[u8]) -> Option<&'static Self> {
        FORMATS.iter().find(|format| format.matches(head))
    }

    fn matches(&self, head: &[u8]) -> bool {
        self.marks.iter().all(|(offset, mark)| head.get(*offset..offset + mark.len()) == Some(mark))
    }

    /// Says how to get the files out.
    pub fn help(&self) -> String {
        format!("unpack it with `{}`, and audit the directory", self.unpacker)
    }

    /// Makes the error for a file of this format.
    pub fn refusal(&self) -> Failure {
        Failure::new(
            format!("it is {}, which cudalink does not read", self.description),
            self.help(),
        )
    }
}
