//! The syntax of the headers that decide who gets in. The `headers` fuzz target includes this file.

/// An `Authorization` header of AWS Signature Version 4.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Authorization<'a> {
    pub(super) key_id: &'a str,
    pub(super) region: &'a str,
    pub(super) service: &'a str,
    signed_headers: &'a str,
    pub(super) signature: &'a str,
}

impl<'a> Authorization<'a> {
    /// An error is the message for the client. It never quotes the header.
    pub(super) fn parse(header: &'a str) -> Result<Self, String> {
        let parameters = header
            .strip_prefix("AWS4-HMAC-SHA256 ")
            .ok_or("Authorization must use AWS4-HMAC-SHA256.")?;
        let parameter = |name: &str| {
            let mut pairs = parameters.split(',').filter_map(|pair| pair.trim().split_once('='));
            let missing = || format!("Authorization header requires '{name}' parameter.");
            pairs.find(|(key, _)| *key == name).map(|(_, value)| value).ok_or_else(missing)
        };
        let scope = Vec::from_iter(parameter("Credential")?.split('/'));
        let (signed_headers, signature) = (parameter("SignedHeaders")?, parameter("Signature")?);
        let [key_id, _date, region, service, "aws4_request"] = scope[..] else {
            return Err("Credential must be KEY/DATE/REGION/SERVICE/aws4_request.".into());
        };
        Ok(Self { key_id, region, service, signed_headers, signature })
    }

    pub(super) fn covers(&self, header: &str) -> bool {
        self.signed_headers.split(';').any(|signed| signed == header)
    }
}

/// The name or address in a `Host` header, without brackets or a port.
pub(super) fn host_of(authority: &str) -> &str {
    match authority.strip_prefix('[') {
        Some(rest) => rest.split_once(']').map_or(authority, |(address, _)| address),
        None => authority.split_once(':').map_or(authority, |(host, _)| host),
    }
}
