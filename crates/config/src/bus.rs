//! The names of buses.

use crate::ArnParts;

/// The bus of a rule that names none. It always exists.
pub const DEFAULT_BUS: &str = "default";

/// The name of a bus that is given by its name or by its ARN.
pub fn bus_name(name_or_arn: &str) -> &str {
    name_or_arn.split_once(":event-bus/").map_or(name_or_arn, |(_, name)| name)
}

/// The name in a target's `bus:NAME`, or in the ARN of a bus of this account and region.
pub fn local_bus<'a>(to: &'a str, account: &str, region: &str) -> Option<&'a str> {
    let by_arn = || ArnParts::of(to)?.name_in(["events", region, account], "event-bus/");
    to.strip_prefix("bus:").or_else(by_arn)
}

/// The ARN of a rule.
pub fn rule_arn(account: &str, region: &str, bus: &str, name: &str) -> String {
    match bus {
        DEFAULT_BUS => format!("arn:aws:events:{region}:{account}:rule/{name}"),
        _ => format!("arn:aws:events:{region}:{account}:rule/{bus}/{name}"),
    }
}

/// Whether `name` is letters, digits, `.`, `-` and `_`, as AWS's names are.
pub fn is_plain_name(name: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b".-_".contains(&byte);
    !name.is_empty() && name.bytes().all(is_allowed)
}

/// What a bus's name says about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BusKind {
    /// [`DEFAULT_BUS`].
    Default,
    /// One of the user's own.
    Custom,
    /// `aws.partner/PARTNER/…`, which takes the events of the source of the same name.
    Partner,
}

impl BusKind {
    /// `None` if no bus can have this name.
    ///
    /// ```
    /// # use shiwake_config::BusKind;
    /// assert_eq!(BusKind::of("aws.partner/example.com/orders"), Some(BusKind::Partner));
    /// assert_eq!(BusKind::of("orders/eu"), None);
    /// ```
    pub fn of(name: &str) -> Option<Self> {
        match name.strip_prefix("aws.partner/") {
            _ if name.len() > 256 => None,
            Some(rest) => {
                (rest.contains('/') && rest.split('/').all(is_plain_name)).then_some(Self::Partner)
            }
            None if name == DEFAULT_BUS => Some(Self::Default),
            None => (is_plain_name(name) && !name.starts_with("aws.")).then_some(Self::Custom),
        }
    }
}
