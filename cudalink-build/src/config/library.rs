/// One library to link or load, with its options.
///
/// ```
/// use cudalink_build::{Config, Library};
///
/// Config::new()
///     .link(Library::new("cudart").statically(true))
///     .link(Library::new("cudnn").version(">=9.1").feature("dnn"));
/// ```
#[derive(Clone, Debug, Default)]
pub struct Library {
    pub(super) name: String,
    pub(super) versions: Vec<String>,
    pub(super) feature: Option<String>,
    pub(super) statically: bool,
    pub(super) keep: bool,
}

impl Library {
    /// A library by its link name, which a version requirement may follow: `cudnn >=9.1`.
    pub fn new(name: &str) -> Self {
        let name = name.trim();
        let (name, version) =
            name.split_at(name.find([' ', '<', '>', '=', '~', '^', '!']).unwrap_or(name.len()));
        Self { name: name.to_owned(), versions: vec![version.to_owned()], ..Self::default() }
    }

    /// The library's own releases that will do.
    pub fn version(mut self, requirement: &str) -> Self {
        self.versions.push(requirement.to_owned());
        self
    }

    /// Leaves it out unless this cargo feature is on.
    pub fn feature(mut self, feature: &str) -> Self {
        self.feature = Some(feature.to_owned());
        self
    }

    /// Links its static archives instead of the shared library.
    pub fn statically(mut self, statically: bool) -> Self {
        self.statically = statically;
        self
    }

    /// Keeps it linked even if none of its symbols is used.
    pub fn keep(mut self, keep: bool) -> Self {
        self.keep = keep;
        self
    }
}

impl From<&str> for Library {
    fn from(name: &str) -> Self {
        Self::new(name)
    }
}

impl From<String> for Library {
    fn from(name: String) -> Self {
        Self::new(&name)
    }
}
