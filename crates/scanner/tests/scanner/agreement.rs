//! The property: the scanner accepts what the reference parser accepts, and reads the same tree.
//! The `scanner` fuzz target includes this file.

use shiwake_reference::Json;
use shiwake_scanner::{EventErrorKind, Isa, Kind, Limits, Scanner, Value};

/// One scanner for each instruction set. They are reused, so that what one text leaves behind
/// meets the next.
pub(crate) struct Scanners(Vec<(Isa, Scanner)>);

impl Scanners {
    pub(crate) fn new() -> Self {
        let with_scanner = |isa| (isa, Scanner::with(Limits::default(), isa));
        Self(Isa::available().into_iter().map(with_scanner).collect())
    }

    /// Panics unless every scanner agrees with the reference. Returns whether the text is valid.
    pub(crate) fn check(&mut self, text: &[u8]) -> bool {
        let expected = Json::parse_object(text);
        let mut errors = Vec::new();
        for (isa, scanner) in &mut self.0 {
            let place = || format!("{} on b\"{}\"", isa.name(), text.escape_ascii());
            match (scanner.scan(text), &expected) {
                (Ok(document), Ok(expected)) => {
                    assert_eq!(&read(document.root()), expected, "{}", place());
                    assert_eq!(document.root().raw(), text.trim_ascii(), "{}", place());
                    assert!(raw_texts_fit(document.root()), "{}", place());
                }
                (Err(error), Err(_)) => {
                    assert!(error.offset() <= text.len(), "{error:?}: {}", place());
                    let blames_encoding = *error.kind() == EventErrorKind::Utf8;
                    assert!(!blames_encoding || str::from_utf8(text).is_err(), "{}", place());
                    errors.push(error);
                }
                (Ok(_), Err(cause)) => panic!("accepted despite {cause:?}: {}", place()),
                (Err(error), Ok(_)) => panic!("refused with {error:?}: {}", place()),
            }
        }
        errors.dedup();
        assert!(errors.len() <= 1, "{errors:?} on b\"{}\"", text.escape_ascii());
        expected.is_ok()
    }
}

fn read(value: Value) -> Json {
    match value.kind() {
        Kind::Object => {
            Json::Object(value.members().map(|(key, value)| (key.into(), read(value))).collect())
        }
        Kind::Array => Json::Array(value.elements().map(read).collect()),
        Kind::String => Json::String(value.as_str().expect("a string").into()),
        Kind::Number => Json::Number(String::from_utf8_lossy(value.raw()).into()),
        Kind::True => Json::Bool(true),
        Kind::False => Json::Bool(false),
        Kind::Null => Json::Null,
    }
}

/// Whether the raw text of every value starts and ends where the value does.
fn raw_texts_fit(value: Value) -> bool {
    let raw = value.raw();
    let children: Vec<Value> =
        value.members().map(|(_, child)| child).chain(value.elements()).collect();
    let Some(last) = children.last() else {
        let wrapped = Json::parse_object(&[br#"{"":"#, raw, b"}"].concat());
        return raw == raw.trim_ascii()
            && wrapped.is_ok_and(|json| json.member("") == Some(&read(value)));
    };
    let (opener, closer) = if value.kind() == Kind::Object { (b"{", b"}") } else { (b"[", b"]") };
    let after_last = raw.get(last.offset() + last.raw().len() - value.offset()..);
    raw.starts_with(opener)
        && after_last.is_some_and(|rest| rest.trim_ascii_start() == closer)
        && children.into_iter().all(raw_texts_fit)
}
