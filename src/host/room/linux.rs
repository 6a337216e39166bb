//! The limits that Linux puts on a process's memory. One that cannot be read is taken to be absent.

use std::path::Path;

use rustix::process::{Resource, getrlimit};

use super::{Room, cgroup};

pub(super) fn limits() -> Vec<Room> {
    let mut limits = limits_under(Path::new("/"));
    let status = read(Path::new("/proc/self/status"));
    let resource_limits =
        [(Resource::As, "VmSize:", "under `ulimit -v`"), (Resource::Data, "VmData:", "under `ulimit -d`")];
    for (resource, usage, place) in resource_limits {
        if let Some(limit) = getrlimit(resource).current {
            let used = kibibytes(&status, usage).unwrap_or(0);
            limits.push(Room { bytes: limit.saturating_sub(used), place });
        }
    }
    limits
}

/// The limits of the machine and of the control groups, from `proc` and `sys` under `root`.
fn limits_under(root: &Path) -> Vec<Room> {
    let mut limits = Vec::new();
    let meminfo = read(&root.join("proc/meminfo"));
    let free_swap = kibibytes(&meminfo, "SwapFree:").unwrap_or(0);
    if let Some(available) = kibibytes(&meminfo, "MemAvailable:") {
        limits.push(Room::of_machine(available + free_swap));
    }
    if let Some(bytes) = cgroup::room(root, free_swap) {
        limits.push(Room { bytes, place: "under the memory limit of this job or container" });
    }
    limits
}

/// A file's text, which is empty if it cannot be read.
pub(super) fn read(path: &Path) -> String {
    String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).into_owned()
}

/// The number after `name`, in text that has a name and a number on each line.
pub(super) fn field(text: &str, name: &str) -> Option<u64> {
    let mut words = text.lines().map(str::split_whitespace).find(|words| words.clone().next() == Some(name))?;
    words.nth(1)?.parse().ok()
}

/// A field that is stated in KiB, in bytes.
fn kibibytes(text: &str, name: &str) -> Option<u64> {
    field(text, name).map(|count| count << 10)
}

#[cfg(test)]
mod tests {
    use super::limits_under;

    const MEMINFO: (&str, &str) = ("proc/meminfo", "MemTotal: 99 kB\nMemAvailable:   50 kB\nSwapFree: 1 kB\n");
    const V2: (&str, &str) = ("proc/self/mountinfo", "30 23 0:26 / /cg rw shared:4 - cgroup2 cgroup2 rw\n");

    fn free_bytes(files: &[(&str, &str)]) -> Vec<u64> {
        let root = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = root.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        limits_under(root.path()).iter().map(|room| room.bytes).collect()
    }

    #[test]
    fn files_that_are_missing_set_no_limit() {
        assert_eq!(free_bytes(&[]), []);
        assert_eq!(free_bytes(&[MEMINFO, V2, ("proc/self/cgroup", "0::/gone\n")]), [51 << 10]);
        assert_eq!(free_bytes(&[V2, ("proc/self/cgroup", "0::/\n"), ("cg/memory.max", "700\n")]), [700]);
    }

    #[test]
    fn version_2_takes_the_tightest_ancestor_with_its_file_cache_and_swap() {
        let files = [
            MEMINFO,
            V2,
            ("proc/self/cgroup", "0::/slurm/job/step\n"),
            ("cg/slurm/memory.max", "20000\n"),
            ("cg/slurm/job/memory.max", "6000\n"),
            ("cg/slurm/job/memory.current", "5000\n"),
            ("cg/slurm/job/memory.stat", "anon 2000\ninactive_file 2500\nactive_file 500\n"),
            ("cg/slurm/job/step/memory.max", "max\n"),
            ("cg/slurm/job/step/memory.swap.max", "30\n"),
            ("cg/slurm/job/step/memory.swap.current", "10\n"),
        ];
        assert_eq!(free_bytes(&files), [51 << 10, 4020]);
    }

    #[test]
    fn version_1_is_found_in_a_container_that_sees_part_of_the_tree() {
        let mounts = "9 1 0:3 / /cpu rw - cgroup cgroup rw,cpu\n9 1 0:4 /pod /m\\040em rw - cgroup cgroup rw,memory\n";
        let mut files = vec![
            MEMINFO,
            ("proc/self/mountinfo", mounts),
            ("proc/self/cgroup", "3:cpu:/\n2:memory:/pod/job\n0::/\n"),
            ("m em/job/memory.limit_in_bytes", "9223372036854771712\n"),
            ("m em/memory.limit_in_bytes", "9223372036854771712\n"),
            ("m em/memory.usage_in_bytes", "5000\n"),
            ("m em/memory.stat", "hierarchical_memory_limit 6000\ntotal_inactive_file 1000\n"),
        ];
        assert_eq!(free_bytes(&files), [51 << 10, 2000 + 1024]);
        files.extend([("m em/memory.memsw.limit_in_bytes", "6000\n"), ("m em/memory.memsw.usage_in_bytes", "5100\n")]);
        assert_eq!(free_bytes(&files), [51 << 10, 1900]);
    }
}
