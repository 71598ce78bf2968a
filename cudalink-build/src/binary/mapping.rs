//! A read-only memory map. On Linux it is two system calls, which spares every user's build the
//! libc crate, a fifth of the helper's compile time.
//!
//! Every read is bounds-checked, so a concurrent write can only yield wrong values. Truncating the
//! file meanwhile kills the process, as it would the loader.

#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
mod system {
    use std::ffi::c_void;
    use std::os::fd::AsRawFd;
    use std::{fs::File, io};

    unsafe extern "C" {
        fn mmap(
            at: *mut c_void,
            len: usize,
            protection: i32,
            flags: i32,
            file: i32,
            offset: i64,
        ) -> *mut c_void;
        fn munmap(at: *mut c_void, len: usize) -> i32;
    }

    pub struct Mapping(&'static [u8]);

    pub fn map(file: &File, len: u64) -> io::Result<Mapping> {
        const READ: i32 = 1;
        const PRIVATE: i32 = 2;
        if len == 0 {
            return Ok(Mapping(&[]));
        }
        // SAFETY: a new mapping disturbs no other, and it has `len` bytes until it is dropped.
        unsafe {
            match mmap(std::ptr::null_mut(), len as usize, READ, PRIVATE, file.as_raw_fd(), 0) {
                failed if failed as isize == -1 => Err(io::Error::last_os_error()),
                start => Ok(Mapping(std::slice::from_raw_parts(start.cast(), len as usize))),
            }
        }
    }

    impl std::ops::Deref for Mapping {
        type Target = [u8];

        #[inline]
        fn deref(&self) -> &[u8] {
            self.0
        }
    }

    impl Drop for Mapping {
        fn drop(&mut self) {
            if !self.0.is_empty() {
                // SAFETY: this is the whole mapping, and every borrow of it has ended.
                unsafe { munmap(self.0.as_ptr().cast_mut().cast(), self.0.len()) };
            }
        }
    }
}

#[cfg(not(all(target_os = "linux", target_pointer_width = "64")))]
mod system {
    pub type Mapping = memmap2::Mmap;

    pub fn map(file: &std::fs::File, _: u64) -> std::io::Result<Mapping> {
        // SAFETY: see the module's comment.
        unsafe { Mapping::map(file) }
    }
}

pub use system::{Mapping, map};
