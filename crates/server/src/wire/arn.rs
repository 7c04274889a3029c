//! Any ARN, in its parts.

use super::{ApiError, Result};
use crate::Server;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Arn<'a> {
    pub(crate) service: &'a str,
    pub(crate) region: &'a str,
    pub(crate) account: &'a str,
    pub(crate) resource: &'a str,
}

impl<'a> Arn<'a> {
    pub(crate) fn parse(text: &'a str) -> Result<Self> {
        let mut parts = text.splitn(6, ':');
        match std::array::from_fn(|_| parts.next().unwrap_or_default()) {
            ["arn", partition, service, region, account, resource]
                if ![partition, service, resource].contains(&"") =>
            {
                Ok(Self { service, region, account, resource })
            }
            _ => Err(ApiError::invalid(format!(
                "Parameter {text} is not valid. Reason: Provided Arn is not in correct format."
            ))),
        }
    }

    /// What follows `kind`, such as `pipe/`, if this is of the server's own account and region.
    pub(crate) fn own(self, server: &Server, service: &str, kind: &str) -> Option<&'a str> {
        let own = (service, &*server.settings.region, &*server.settings.account);
        self.resource
            .strip_prefix(kind)
            .filter(|_| (self.service, self.region, self.account) == own)
    }
}
