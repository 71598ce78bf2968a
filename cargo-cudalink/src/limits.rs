//! Bounds on input, far above real use. Past one, a command refuses rather than grinds on.

/// Objects in one process. PyTorch loads about fifty.
pub const LOADED_OBJECTS: usize = 10_000;
/// Requests for libraries in one process.
pub const REQUESTS: usize = 200_000;
/// Run-time loads of which each opens the next.
pub const NESTED_LOADS: usize = 200;
/// DLLs of which each forwards a function to the next.
pub const DLL_FORWARDS: usize = 16;
/// Entries in one search path.
pub const SEARCH_PATH_ENTRIES: usize = 4096;
/// Files tried for one process.
pub const FILES_TRIED: usize = 2_000_000;
/// Symlinks followed for one path in a sysroot, as in Linux.
pub const SYMLINKS: usize = 40;
/// Entries in a wheel.
pub const ARCHIVE_ENTRIES: usize = 200_000;
/// A wheel may unpack to this many times its size, plus [`ARCHIVE_ALLOWANCE`].
pub const ARCHIVE_EXPANSION: u64 = 100;
pub const ARCHIVE_ALLOWANCE: u64 = 256 << 20;
