//! Ends for iterator chains that are quick to compile. The standard ones are built for speed, and
//! bring their machinery anew at each call, which every user's build would wait for.

/// Those with the standard names do the same. They take the iterator by value, and so are chosen
/// wherever this trait is in scope.
pub trait Lean: Iterator + Sized {
    /// As `collect`.
    fn gather<C: Gather<Self::Item>>(mut self) -> C {
        C::gather(&mut || self.next())
    }

    /// As `for_each`.
    fn each(self, mut act: impl FnMut(Self::Item)) {
        for item in self {
            act(item);
        }
    }

    fn try_for_each<E>(self, mut act: impl FnMut(Self::Item) -> Result<(), E>) -> Result<(), E> {
        for item in self {
            act(item)?;
        }
        Ok(())
    }

    #[allow(clippy::manual_find)]
    fn find(self, mut fits: impl FnMut(&Self::Item) -> bool) -> Option<Self::Item> {
        for item in self {
            if fits(&item) {
                return Some(item);
            }
        }
        None
    }

    fn find_map<T>(self, mut convert: impl FnMut(Self::Item) -> Option<T>) -> Option<T> {
        for item in self {
            if let found @ Some(_) = convert(item) {
                return found;
            }
        }
        None
    }

    #[allow(clippy::explicit_counter_loop)]
    fn position(self, mut fits: impl FnMut(Self::Item) -> bool) -> Option<usize> {
        let mut at = 0;
        for item in self {
            if fits(item) {
                return Some(at);
            }
            at += 1;
        }
        None
    }

    fn any(self, mut fits: impl FnMut(Self::Item) -> bool) -> bool {
        for item in self {
            if fits(item) {
                return true;
            }
        }
        false
    }

    fn all(self, mut fits: impl FnMut(Self::Item) -> bool) -> bool {
        for item in self {
            if !fits(item) {
                return false;
            }
        }
        true
    }
}

impl<I: Iterator> Lean for I {}

/// As `Vec::retain`.
pub fn retain<T>(items: &mut Vec<T>, keeps: &dyn Fn(&T) -> bool) {
    for item in std::mem::take(items) {
        if keeps(&item) {
            items.push(item);
        }
    }
}

/// As `FromIterator`, compiled once for each kind of item rather than for each chain.
pub trait Gather<T> {
    fn gather(next: &mut dyn FnMut() -> Option<T>) -> Self;
}

impl<T> Gather<T> for Vec<T> {
    fn gather(next: &mut dyn FnMut() -> Option<T>) -> Self {
        let mut all = Self::new();
        while let Some(item) = next() {
            all.push(item);
        }
        all
    }
}

impl<T: AsRef<str>> Gather<T> for String {
    fn gather(next: &mut dyn FnMut() -> Option<T>) -> Self {
        let mut all = Self::new();
        while let Some(text) = next() {
            all += text.as_ref();
        }
        all
    }
}

impl<T, E, C: Gather<T>> Gather<Result<T, E>> for Result<C, E> {
    fn gather(next: &mut dyn FnMut() -> Option<Result<T, E>>) -> Self {
        let mut failure = None;
        let all = C::gather(&mut || match next()? {
            Ok(item) => Some(item),
            Err(error) => {
                failure = Some(error);
                None
            }
        });
        if let Some(error) = failure { Err(error) } else { Ok(all) }
    }
}

impl<T, C: Gather<T>> Gather<Option<T>> for Option<C> {
    fn gather(next: &mut dyn FnMut() -> Option<Option<T>>) -> Self {
        Result::gather(&mut || Some(next()?.ok_or(()))).ok()
    }
}
