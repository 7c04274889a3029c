//! An ARN in a request.

use shiwake_config::ArnParts;

use super::{ApiError, Result};

pub(crate) fn parse_arn(text: &str) -> Result<ArnParts<'_>> {
    let is_whole = |arn: &ArnParts<'_>| ![arn.partition, arn.service, arn.resource].contains(&"");
    ArnParts::of(text).filter(is_whole).ok_or_else(|| {
        ApiError::invalid(format!(
            "Parameter {text} is not valid. Reason: Provided Arn is not in correct format."
        ))
    })
}
