//! IP addresses and CIDR blocks, as lists of bits.

/// The addresses of one family that start with some bits.
#[derive(Clone, Debug)]
pub(crate) struct Block {
    width: usize,
    leading_bits: Vec<bool>,
}

impl Block {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let (address, length) = text.split_once('/')?;
        let address = bits(address)?;
        let length = unsigned(length, 10, usize::MAX)? as usize;
        (length <= address.len())
            .then(|| Self { width: address.len(), leading_bits: address[..length].to_vec() })
    }

    pub(crate) fn is_one_address(&self) -> bool {
        self.leading_bits.len() == self.width
    }

    pub(crate) fn holds(&self, text: &str) -> bool {
        bits(text)
            .is_some_and(|bits| bits.len() == self.width && bits.starts_with(&self.leading_bits))
    }
}

/// The 32 or 128 bits of an address, highest first.
fn bits(address: &str) -> Option<Vec<bool>> {
    let (parts, width) = ipv4(address).zip(Some(8)).or_else(|| ipv6(address).zip(Some(16)))?;
    let bits_of = |part: u32| (0..width).rev().map(move |bit| part >> bit & 1 == 1);
    Some(parts.into_iter().flat_map(bits_of).collect())
}

fn ipv4(text: &str) -> Option<Vec<u32>> {
    let parts = text.split('.').map(|part| unsigned(part, 10, 3));
    let parts: Vec<u32> = parts.collect::<Option<_>>()?;
    (parts.len() == 4 && parts.iter().all(|&part| part <= 255)).then_some(parts)
}

fn ipv6(text: &str) -> Option<Vec<u32>> {
    let Some((head, tail)) = text.split_once("::") else {
        return groups(text).filter(|groups| groups.len() == 8);
    };
    let (head, tail) = (groups(head)?, groups(tail)?);
    let written = head.len() + tail.len();
    (written < 8).then(|| [head, vec![0; 8 - written], tail].concat())
}

fn groups(text: &str) -> Option<Vec<u32>> {
    if text.is_empty() {
        return Some(Vec::new());
    }
    text.split(':').map(|group| unsigned(group, 16, 4)).collect()
}

fn unsigned(text: &str, radix: u32, max_digits: usize) -> Option<u32> {
    let well_formed = text.len() <= max_digits && text.chars().all(|c| c.is_digit(radix));
    u32::from_str_radix(text, radix).ok().filter(|_| well_formed)
}
