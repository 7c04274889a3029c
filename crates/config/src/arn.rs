//! Any ARN, in its parts.

/// `arn:PARTITION:SERVICE:REGION:ACCOUNT:RESOURCE`. The parts are not checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ArnParts<'a> {
    /// Such as `aws`.
    pub partition: &'a str,
    /// Such as `sqs`.
    pub service: &'a str,
    /// Empty for a global resource.
    pub region: &'a str,
    /// Empty for some services.
    pub account: &'a str,
    /// All the rest, with any colons in it.
    pub resource: &'a str,
}

impl<'a> ArnParts<'a> {
    /// `None` unless `text` starts with `arn:`. Parts that are missing are empty.
    pub fn of(text: &'a str) -> Option<Self> {
        let mut parts = text.strip_prefix("arn:")?.splitn(5, ':');
        let [partition, service, region, account, resource] =
            std::array::from_fn(|_| parts.next().unwrap_or_default());
        Some(Self { partition, service, region, account, resource })
    }

    /// What follows `kind`, such as `pipe/`, if the ARN is of this service, region and account.
    pub fn name_in(self, [service, region, account]: [&str; 3], kind: &str) -> Option<&'a str> {
        let is_there = (self.service, self.region, self.account) == (service, region, account);
        self.resource.strip_prefix(kind).filter(|_| is_there)
    }
}
