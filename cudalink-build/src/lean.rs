//! Ends for iterator chains that are quick to compile. The standard ones are built for speed, and
//! bring their machinery anew at each call, which every user's build would wait for.

pub trait Lean: Iterator + Sized {
    /// As `collect`.
    fn gather<C: FromIterator<Self::Item>>(mut self) -> C {
        let next: &mut dyn FnMut() -> Option<Self::Item> = &mut || self.next();
        std::iter::from_fn(next).collect()
    }

    /// As `for_each`.
    fn each(self, mut act: impl FnMut(Self::Item)) {
        for item in self {
            act(item);
        }
    }
}

impl<I: Iterator> Lean for I {}
