//! The property: the engine and the reference call the same patterns valid.
//! The `pattern` fuzz target includes this file.

use shiwake_reference::{Json, Pattern};
use shiwake_runtime::Dialect;

/// Panics unless the property holds. Returns whether the pattern is valid.
pub(crate) fn check(text: &str) -> bool {
    let verdict = Dialect::Aws.check(text);
    let is_open = Json::parse_object(text.as_bytes()).is_ok_and(|j| j.has_unspecified_number());
    match (&verdict, Pattern::parse(text)) {
        (Ok(_), Err(cause)) if !is_open => panic!("accepted despite {cause:?}: {text}"),
        (Err(error), Ok(_)) if !is_open => panic!("refused with \"{error}\": {text}"),
        (Err(error), _) => {
            assert!(error.offset() <= text.len(), "{error:?}: {text}");
            assert!(!error.to_string().contains(char::is_control), "{error:?}: {text}");
        }
        _ => {}
    }
    verdict.is_ok()
}
