//! Reading the members of a JSON object, and noting what is wrong with them.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::Reader;
use crate::Cause;
use crate::problem::suggest;

pub(super) struct Object<'a> {
    pub(super) text: &'a [u8],
    members: Vec<Member<'a>>,
}

struct Member<'a> {
    name: Cow<'a, str>,
    key: &'a RawValue,
    value: &'a RawValue,
}

impl<'a> Object<'a> {
    pub(super) fn parse(text: &'a [u8]) -> serde_json::Result<Self> {
        serde_json::from_slice(text).map(|Members(members)| Self { text, members })
    }

    /// Each member's name, its key as written, and its value.
    pub(super) fn members(&self) -> impl Iterator<Item = (&str, &'a RawValue, &'a RawValue)> {
        self.members.iter().map(|Member { name, key, value }| (&**name, *key, *value))
    }

    /// A member that is `null` counts as absent.
    pub(super) fn get(&self, name: &str) -> Option<&'a RawValue> {
        let member = self.members.iter().find(|member| member.name == name)?;
        Some(member.value).filter(|value| value.get() != "null")
    }
}

impl Reader<'_> {
    pub(super) fn check_keys(&mut self, object: &Object<'_>, known: &'static [&'static str]) {
        let mut seen = 0u32;
        for Member { name, key, .. } in &object.members {
            match known.iter().position(|known| known == name) {
                Some(index) if seen & 1 << index == 0 => seen |= 1 << index,
                Some(index) => self.note(key, Cause::RepeatedKey(known[index])),
                None => {
                    let known = known.iter().map(ToString::to_string).collect();
                    self.note(key, Cause::UnknownKey { key: name.to_string(), known });
                }
            }
        }
    }

    /// A key that was misspelt is not reported a second time, as missing.
    pub(super) fn required<'a>(
        &mut self,
        object: &Object<'a>,
        key: &'static str,
    ) -> Option<&'a RawValue> {
        let value = object.get(key);
        let misspells = |Member { name, .. }: &Member<'_>| {
            name != key && suggest(name, [key].into_iter()).is_some()
        };
        if value.is_none() && !object.members.iter().any(misspells) {
            self.note_at(self.line_of(object.text), Cause::MissingKey(key));
        }
        value
    }

    pub(super) fn text(&mut self, key: &'static str, value: &RawValue) -> Option<Box<str>> {
        let text = self.value::<Box<str>>(key, "a string that is not empty", value)?;
        if text.is_empty() {
            self.note(value, Cause::WrongValue { key, expected: "a string that is not empty" });
            return None;
        }
        Some(text)
    }

    /// JSON as it is written, or held in a string as AWS's tools do.
    pub(super) fn json_text(&mut self, key: &'static str, value: &RawValue) -> Option<Box<str>> {
        if value.get().starts_with('"') { self.text(key, value) } else { Some(value.get().into()) }
    }

    pub(super) fn flag(&mut self, object: &Object<'_>, key: &'static str) -> Option<bool> {
        self.value(key, "true or false", object.get(key)?)
    }

    pub(super) fn list<'a>(&mut self, key: &'static str, value: &'a RawValue) -> Vec<&'a RawValue> {
        self.value(key, "an array", value).unwrap_or_default()
    }

    /// One element of the list `key`.
    pub(super) fn object<'a>(
        &mut self,
        key: &'static str,
        value: &'a RawValue,
    ) -> Option<Object<'a>> {
        let Members(members) = self.value(key, "an array of objects", value)?;
        Some(Object { text: value.get().as_bytes(), members })
    }

    /// The value of `key`, which is one object.
    pub(super) fn member_object<'a>(
        &mut self,
        key: &'static str,
        value: &'a RawValue,
    ) -> Option<Object<'a>> {
        let Members(members) = self.value(key, "an object", value)?;
        Some(Object { text: value.get().as_bytes(), members })
    }

    pub(super) fn value<'a, T: Deserialize<'a>>(
        &mut self,
        key: &'static str,
        expected: &'static str,
        value: &'a RawValue,
    ) -> Option<T> {
        let parsed = serde_json::from_str(value.get());
        parsed.map_err(|_| self.note(value, Cause::WrongValue { key, expected })).ok()
    }
}

struct Members<'a>(Vec<Member<'a>>);

impl<'a> Deserialize<'a> for Members<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'a> Visitor<'a> for Members<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(mut self, mut map: M) -> Result<Self, M::Error> {
        while let Some((key, value)) = map.next_entry::<&RawValue, _>()? {
            let quoted = key.get();
            let unescaped = quoted.contains('\\').then(|| serde_json::from_str(quoted).ok());
            let name = unescaped.flatten().unwrap_or(Cow::Borrowed(&quoted[1..quoted.len() - 1]));
            self.0.push(Member { name, key, value });
        }
        Ok(self)
    }
}
