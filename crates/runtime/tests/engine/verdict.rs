//! The property: the engine and the reference call the same patterns valid.
//! The `pattern` fuzz target includes this file.

use shiwake_reference::{Json, Pattern};
use shiwake_runtime::Dialect;

/// Panics unless the property holds in both dialects. Returns whether the pattern is valid in `aws`.
pub(crate) fn check(text: &str) -> bool {
    check_in(Dialect::Extended, shiwake_reference::Dialect::Extended, text);
    check_in(Dialect::Aws, shiwake_reference::Dialect::Aws, text)
}

fn check_in(dialect: Dialect, reference: shiwake_reference::Dialect, text: &str) -> bool {
    let verdict = dialect.check(text);
    let is_open = Json::parse_object(text.as_bytes()).is_ok_and(|j| j.has_unspecified_number());
    match (&verdict, Pattern::parse_in(reference, text)) {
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
