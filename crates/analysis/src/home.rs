//! Where the rules stand.

/// The account and region that the buses stand in for. A bus's ARN names one of the rules' own buses
/// only if it has both.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Home {
    /// `000000000000` by default.
    pub account: String,
    /// `us-east-1` by default.
    pub region: String,
}

impl Default for Home {
    fn default() -> Self {
        Self { account: "000000000000".into(), region: "us-east-1".into() }
    }
}

impl Home {
    /// The name of the bus that an address means, if it is one of the rules' own.
    pub(crate) fn bus<'a>(&self, to: &'a str) -> Option<&'a str> {
        shiwake_config::local_bus(to, &self.account, &self.region)
    }
}
