/// How many threads run a kernel, and on which stream.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Launch {
    grid: [u32; 3],
    block: [u32; 3],
    shared_bytes: usize,
    stream: *mut ::core::ffi::c_void,
}

#[allow(dead_code)]
impl Launch {
    /// At least `count` threads, in blocks of up to 256. A count below one launches nothing.
    pub fn threads(count: impl ::core::convert::TryInto<u64>) -> Self {
        let count = count.try_into().unwrap_or(0);
        let blocks = count.div_ceil(256).min(i32::MAX as u64);
        Self::new([blocks as u32, 1, 1], [count.clamp(1, 256) as u32, 1, 1])
    }

    /// A grid of blocks, each of these dimensions, on the default stream.
    pub fn new(grid: [u32; 3], block: [u32; 3]) -> Self {
        Self { grid, block, shared_bytes: 0, stream: ::core::ptr::null_mut() }
    }

    /// On this `cudaStream_t`.
    pub fn stream(self, stream: *mut ::core::ffi::c_void) -> Self {
        Self { stream, ..self }
    }

    /// With this much dynamic shared memory for each block.
    pub fn shared_bytes(self, shared_bytes: usize) -> Self {
        Self { shared_bytes, ..self }
    }
}

/// A CUDA error.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Error(i32);

#[allow(dead_code)]
impl Error {
    /// The `cudaError_t`.
    pub fn code(self) -> i32 {
        self.0
    }

    fn check(status: i32) -> ::core::result::Result<(), Self> {
        if status == 0 { Ok(()) } else { Err(Self(status)) }
    }
}

impl ::core::fmt::Display for Error {
    fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
        write!(f, "CUDA error {}: {}", self.0, cudalink_context::describe(self.0))
    }
}

impl ::core::fmt::Debug for Error {
    fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
        ::core::fmt::Display::fmt(self, f)
    }
}

impl ::core::error::Error for Error {}

/// Waits for every kernel launched so far, and returns the error of one that failed.
#[allow(dead_code)]
pub fn synchronize() -> ::core::result::Result<(), Error> {
    Error::check(cudalink_context::synchronize())
}

/// Memory that kernels can use, in either context.
#[derive(Debug)]
#[allow(dead_code)]
pub struct Buffer<T> {
    start: *mut T,
    len: usize,
}

#[allow(dead_code)]
impl<T: Copy> Buffer<T> {
    /// A copy of `values`, which is complete and ready for kernels on any stream.
    pub fn from_slice(values: &[T]) -> ::core::result::Result<Self, Error> {
        assert!(align_of::<T>() <= 16, "the type is aligned more strictly than the memory is");
        let mut start = ::core::ptr::null_mut();
        Error::check(cudalink_context::allocate(&mut start, size_of_val(values).max(16)))?;
        let buffer = Self { start: start.cast(), len: values.len() };
        // SAFETY: both sides have that many bytes.
        Error::check(unsafe {
            cudalink_context::copy(start, values.as_ptr().cast(), size_of_val(values))
        })?;
        Ok(buffer)
    }

    /// Waits for the kernels, and copies the values back.
    pub fn to_vec(&self) -> ::core::result::Result<::std::vec::Vec<T>, Error> {
        synchronize()?;
        let mut values = ::std::vec::Vec::<T>::with_capacity(self.len);
        // SAFETY: both sides have room for `len` values, and the copy fills them all.
        unsafe {
            Error::check(cudalink_context::copy(
                values.as_mut_ptr().cast(),
                self.start.cast(),
                self.len * size_of::<T>(),
            ))?;
            values.set_len(self.len);
        }
        Ok(values)
    }

    /// For a kernel to read.
    pub fn as_ptr(&self) -> *const T {
        self.start
    }

    /// For a kernel to write.
    pub fn as_mut_ptr(&mut self) -> *mut T {
        self.start
    }
}

impl<T> Drop for Buffer<T> {
    fn drop(&mut self) {
        // SAFETY: `allocate` gave this pointer, and nothing else frees it.
        unsafe { cudalink_context::free(self.start.cast()) };
    }
}
