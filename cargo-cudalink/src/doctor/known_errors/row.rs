//! One row of the table of known errors.

/// An error message, with its cause and its cures.
#[derive(Debug)]
pub struct KnownError {
    /// The message as people most often see it.
    pub message: &'static str,
    /// Texts that each show this error. Only their letters and digits count, in either case, so
    /// `cuda error no device` also matches `cudaErrorNoDevice`. A `*` stands for a short gap. A
    /// sign that starts with punctuation, such as `=> not found`, must occur exactly as it is.
    pub signs: &'static [&'static str],
    /// The numbers that CUDA gives this error, for a message that has nothing else.
    pub cuda_codes: &'static [u32],
    /// What the message must name besides a sign.
    pub about: About,
    pub cause: &'static str,
    /// Whether building with `cargo cudalink build` cures it. That advice comes before `cures`,
    /// and is left out of the hints after such a build.
    pub is_cured_by_build: bool,
    /// What to do, the likeliest first.
    pub cures: &'static [&'static str],
}

/// The kind of library, header or symbol that a message names.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum About {
    Anything,
    /// NVIDIA's driver.
    Driver,
    /// Any part of CUDA, the driver included.
    Cuda,
}

/// The defaults of a row.
pub const ROW: KnownError = KnownError {
    message: "",
    signs: &[],
    cuda_codes: &[],
    about: About::Anything,
    cause: "",
    is_cured_by_build: false,
    cures: &[],
};

const BUILD_CURE: &str = "Build with `cargo cudalink build`, which sets that up for you.";

impl KnownError {
    /// Lists every cure.
    pub fn all_cures(&self) -> Vec<&'static str> {
        let by_build = self.is_cured_by_build.then_some(BUILD_CURE);
        by_build.into_iter().chain(self.cures.iter().copied()).collect()
    }
}
