//! Paging. Lists are sorted by name, and a token holds the last name of the page before.

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Included, Unbounded};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;

use super::{ApiError, Result, check};

const LARGEST: i64 = 100;
/// Tells our tokens from other text that happens to decode.
const MARK: &str = "1:";

/// The part of a list that a request asks for.
pub(crate) struct Page {
    size: usize,
    after: Option<String>,
}

impl Page {
    /// `member` is what the API calls the size.
    pub(crate) fn new(member: &str, size: Option<i64>, token: Option<&str>) -> Result<Self> {
        check::range(member, size, 1..=LARGEST)?;
        let decode = |token| {
            let text = String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(token).ok()?).ok()?;
            text.strip_prefix(MARK).map(String::from)
        };
        let invalid = || ApiError::invalid("The NextToken is not valid.");
        let after = token.map(|token| decode(token).ok_or_else(invalid)).transpose()?;
        Ok(Self { size: size.unwrap_or(LARGEST) as usize, after })
    }

    /// The name that the page comes after.
    pub(crate) fn after(&self) -> Option<&str> {
        self.after.as_deref()
    }

    /// How many items [`take`](Self::take) reads at most.
    pub(crate) fn lookahead(&self) -> usize {
        self.size + 1
    }

    /// The entries of `map` that start with `prefix`, from the start of the page on.
    pub(crate) fn rest<'a, V>(
        &self,
        map: &'a BTreeMap<String, V>,
        prefix: Option<&'a str>,
    ) -> impl Iterator<Item = (&'a str, &'a V)> + use<'a, V> {
        let prefix = prefix.unwrap_or_default();
        let start =
            self.after().filter(|after| *after >= prefix).map_or(Included(prefix), Excluded);
        let rest = map.range::<str, _>((start, Unbounded)).map(|(name, value)| (&**name, value));
        rest.take_while(move |(name, _)| name.starts_with(prefix))
    }

    /// Takes the page from pairs of a name and an item, and makes the `NextToken` if more follow.
    pub(crate) fn take<K: AsRef<str>, T>(
        &self,
        mut rest: impl Iterator<Item = (K, T)>,
    ) -> (Vec<T>, Option<String>) {
        let (names, items): (Vec<K>, Vec<T>) = rest.by_ref().take(self.size).unzip();
        let last = names.last().filter(|_| items.len() == self.size && rest.next().is_some());
        (items, last.map(|name| BASE64_URL_SAFE_NO_PAD.encode([MARK, name.as_ref()].concat())))
    }
}
