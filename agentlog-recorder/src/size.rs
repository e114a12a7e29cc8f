//! Sizes as people type them.

/// Reads a size such as `4096`, `64K`, `16MiB` or `10g`, in powers of 1,024.
pub fn parse_size(size: &str) -> Option<u64> {
    let size = size.trim().to_ascii_lowercase();
    let (number, unit) =
        size.split_at(size.find(|c: char| !c.is_ascii_digit()).unwrap_or(size.len()));
    let power = match unit.trim_start() {
        "" | "b" => 0,
        "k" | "kb" | "kib" => 1,
        "m" | "mb" | "mib" => 2,
        "g" | "gb" | "gib" => 3,
        "t" | "tb" | "tib" => 4,
        _ => return None,
    };
    number.parse::<u64>().ok()?.checked_mul(1024_u64.pow(power))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_read_as_people_write_them() {
        let sizes = ["4096", "64K", "16MiB", "10 gb", "", "M", "1.5G", "-1", "99999999999T"];
        let expected = [Some(4096), Some(64 << 10), Some(16 << 20), Some(10 << 30)];
        assert_eq!(sizes.map(parse_size)[..], [&expected[..], &[None; 5]].concat());
    }
}
