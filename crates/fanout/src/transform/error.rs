//! Why a transform is refused, or fails on one event.

use super::variable::{MAX_NAME, MAX_VARIABLES};
use super::{MAX_TEXT, PathError};

/// Why a target's input settings are refused.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TransformError {
    /// More than one of `Input`, `InputPath` and `InputTransformer`.
    #[error("a target takes only one of a constant input, an input path and a template")]
    SeveralInputs,
    /// The named setting is too long.
    #[error("the {0} is longer than {MAX_TEXT} characters")]
    TooLong(&'static str),
    /// The constant is not JSON.
    #[error("the input is not JSON: {0}")]
    InputNotJson(serde_json::Error),
    /// A path is malformed.
    #[error(transparent)]
    Path(#[from] PathError),
    /// Too many variables are declared.
    #[error("{0} paths are declared, and the limit is {MAX_VARIABLES}")]
    TooManyVariables(usize),
    /// A variable's name is malformed.
    #[error("{0:?} cannot name a path: use 1 to {MAX_NAME} letters, digits, \"-\" and \"_\"")]
    BadName(String),
    /// A variable takes a reserved name.
    #[error("{0:?} is reserved: the template can use it without a path")]
    ReservedName(String),
    /// Two variables have one name.
    #[error("{0:?} is declared twice")]
    RepeatedName(String),
    /// A placeholder names no variable.
    #[error("the template uses <{0}>, and no path has that name")]
    Undeclared(String),
    /// A placeholder is, or is in, an object's key.
    #[error("the template uses <{0}> in a key, and placeholders can only be values")]
    PlaceholderInKey(String),
    /// A pipe's template uses a name that does not exist.
    #[error("<{0}> is not one of the variables that start with \"aws.pipes.\"")]
    UnknownVariable(String),
    /// The template would not give JSON.
    #[error("the template is neither JSON nor text in double quotes: {0}")]
    TemplateNotJson(serde_json::Error),
}

/// Why a template gives no payload for one event.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RenderError {
    /// An object or array with strings in it was to go inside a string of a JSON template.
    #[error("<{0}> is an object or array, which cannot go inside a string: remove the quotes")]
    ContainerInString(Box<str>),
    /// The payload grew past this many bytes.
    #[error("the template gives more than {0} bytes")]
    TooLarge(usize),
}
