//! The tags of a resource.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{ApiError, Result, check};

const MAX_TAGS: usize = 50;

/// Tags by key, which is also how Pipes spells them. Those of a request are checked by
/// [`from_list`](Self::from_list) or [`add`](Self::add).
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
pub(crate) struct Tags(pub(crate) BTreeMap<String, String>);

/// One tag, as EventBridge and Scheduler spell it.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct Tag {
    key: Option<String>,
    value: Option<String>,
}

impl Tags {
    pub(crate) fn from_list(list: Vec<Tag>) -> Result<Self> {
        let pair = |(Tag { key, value }, place): (Tag, usize)| {
            let key = check::required(format_args!("tags.{place}.member.key"), key)?;
            Ok((key, check::required(format_args!("tags.{place}.member.value"), value)?))
        };
        let mut tags = Self::default();
        tags.add(Self(list.into_iter().zip(1..).map(pair).collect::<Result<_>>()?)).map(|()| tags)
    }

    pub(crate) fn to_list(&self) -> Vec<Tag> {
        let pairs = self.0.clone().into_iter();
        pairs.map(|(key, value)| Tag { key: Some(key), value: Some(value) }).collect()
    }

    /// Adds or replaces all of `more`, or else none.
    pub(crate) fn add(&mut self, Self(mut more): Self) -> Result<()> {
        for (key, value) in &more {
            check::length("tags.member.key", &**key, 1..=128)?;
            check::length("tags.member.value", &**value, 0..=256)?;
        }
        if self.0.len() + more.keys().filter(|key| !self.0.contains_key(*key)).count() > MAX_TAGS {
            return Err(ApiError::invalid(format!("A resource can have {MAX_TAGS} tags at most.")));
        }
        self.0.append(&mut more);
        Ok(())
    }

    pub(crate) fn remove(&mut self, keys: &[String]) {
        self.0.retain(|key, _| !keys.contains(key));
    }
}
