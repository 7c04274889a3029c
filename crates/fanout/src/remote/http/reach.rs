//! Keeps requests to the public internet.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::task::{Context, Poll};

use futures_util::future::BoxFuture;
use hyper_util::client::legacy::connect::dns::Name;
use tower_service::Service;
use url::{Host, Url};

use super::network::BoxError;

#[derive(Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error("plain HTTP is not allowed here")]
    PlainHttp,
    #[error("loopback, private and link-local addresses are not allowed here")]
    NotPublic,
}

/// Checks the scheme, and a host that is an address. A name is left to the [`Resolver`].
pub(super) fn check(url: &Url) -> Result<(), Refusal> {
    if url.scheme() != "https" {
        return Err(Refusal::PlainHttp);
    }
    match address(url) {
        Some(address) if !is_public(address) => Err(Refusal::NotPublic),
        _ => Ok(()),
    }
}

pub(super) fn is_loopback(url: &Url) -> bool {
    url.domain() == Some("localhost") || address(url).is_some_and(|address| address.is_loopback())
}

fn address(url: &Url) -> Option<IpAddr> {
    match url.host()? {
        Host::Domain(_) => None,
        Host::Ipv4(address) => Some(address.into()),
        Host::Ipv6(address) => Some(address.into()),
    }
}

/// Checks the very addresses that will be dialled, so a name cannot change its answer in between.
#[derive(Clone, Copy)]
pub(super) struct Resolver {
    pub(super) public_only: bool,
}

impl Service<Name> for Resolver {
    type Response = std::vec::IntoIter<SocketAddr>;
    type Error = BoxError;
    type Future = BoxFuture<'static, Result<Self::Response, BoxError>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, name: Name) -> Self::Future {
        let Self { public_only } = *self;
        Box::pin(async move {
            let found = Vec::from_iter(tokio::net::lookup_host((name.as_str(), 0)).await?);
            if public_only && !found.iter().all(|socket| is_public(socket.ip())) {
                return Err(Refusal::NotPublic.into());
            }
            Ok(found.into_iter())
        })
    }
}

fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => is_public_v4(address),
        IpAddr::V6(address) => is_public_v6(address),
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    let is_special = matches!(
        address.octets(),
        // This network, multicast and reserved; carriers' NAT; protocol assignments; benchmarks.
        [0 | 224.., ..] | [100, 64..128, ..] | [192, 0, 0, _] | [198, 18..20, ..]
    );
    !(is_special
        || address.is_loopback()
        || address.is_private()
        || address.is_link_local()
        || address.is_documentation())
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    match address.segments() {
        // NAT64 and 6to4 carry an IPv4 address.
        [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            is_public_v4(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)))
        }
        // Protocol assignments, such as Teredo; documentation.
        [0x2001, ..0x200 | 0xdb8, ..] => false,
        [first, ..] => (0x2000..0x4000).contains(&first),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_public_hosts_pass() {
        let passes = |host: &str| check(&format!("https://{host}/").parse().unwrap()).is_ok();
        let public = "example.com 8.8.8.8 100.128.0.1 172.32.0.1 [2606:4700::1] [64:ff9b::808:808]";
        let private = "127.0.0.1 0x7f.1 2130706433 0.0.0.0 10.0.0.1 172.16.0.1 192.168.1.1 \
            169.254.1.1 100.64.0.1 224.0.0.1 255.255.255.255 [::] [::1] [::ffff:10.0.0.1] [fe80::1] \
            [fd00::1] [64:ff9b::7f00:1] [2002:a00:1::] [2001::1]";
        public.split(' ').for_each(|host| assert!(passes(host), "{host}"));
        private.split(' ').for_each(|host| assert!(!passes(host), "{host}"));
    }
}
