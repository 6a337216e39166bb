//! The memory limits of control groups, with which Slurm, systemd and containers cap a job.
//!
//! A process is held by the limit of its own group and by that of every ancestor.

use std::path::{Path, PathBuf};

use super::linux::{field, read};

#[derive(Clone, Copy)]
enum Version {
    V1,
    V2,
}

/// The bytes that are free under each kind of limit. `u64::MAX` stands for no limit.
struct Free {
    memory: u64,
    swap: u64,
    /// Version 1 has no limit on swap alone, but one on the sum.
    memory_and_swap: u64,
}

/// The bytes that the groups of this process still allow, if any has a limit. `free_swap` is the machine's.
pub(super) fn room(root: &Path, free_swap: u64) -> Option<u64> {
    let memberships = read(&root.join("proc/self/cgroup"));
    let mounts = read(&root.join("proc/self/mountinfo"));
    let mut free = Free { memory: u64::MAX, swap: free_swap, memory_and_swap: u64::MAX };
    for mount in mounts.lines().filter_map(Mount::parse) {
        let Some(group) = mount.own_group(&memberships) else { continue };
        for ancestor in group.ancestors() {
            let folder = root.join(&mount.folder).join(ancestor);
            match mount.version {
                Version::V1 => free.tighten_v1(&folder),
                Version::V2 => free.tighten_v2(&folder),
            }
        }
    }
    let bytes = free.memory.saturating_add(free.swap).min(free.memory_and_swap);
    (bytes < u64::MAX).then_some(bytes)
}

/// A mounted tree of groups that can limit memory.
struct Mount {
    version: Version,
    /// The group at the top of the mount. In a container, it need not be the root of the tree.
    top_group: PathBuf,
    /// Where it is mounted, relative to the root folder.
    folder: PathBuf,
}

impl Mount {
    /// A line of `mountinfo` is `ID PARENT DEVICE ROOT FOLDER ... - TYPE SOURCE OPTIONS`.
    fn parse(line: &str) -> Option<Self> {
        let (mount, file_system) = line.split_once(" - ")?;
        let version = match file_system.split(' ').collect::<Vec<_>>()[..] {
            ["cgroup2", ..] => Version::V2,
            ["cgroup", _, options] if lists_memory(options) => Version::V1,
            _ => return None,
        };
        let mut paths = mount.split(' ').skip(3).map(|path| path.replace("\\040", " ").replace("\\134", "\\"));
        let top_group = paths.next()?.into();
        let folder = paths.next()?.trim_start_matches('/').into();
        Some(Self { version, top_group, folder })
    }

    /// This process's group, relative to the mount. A line of `memberships` is `ID:CONTROLLERS:GROUP`.
    fn own_group<'a>(&self, memberships: &'a str) -> Option<&'a Path> {
        let group = memberships.lines().find_map(|line| {
            let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
            let is_this_tree = match self.version {
                Version::V1 => lists_memory(controllers),
                Version::V2 => controllers.is_empty(),
            };
            is_this_tree.then_some(group)
        })?;
        Path::new(group).strip_prefix(&self.top_group).ok()
    }
}

fn lists_memory(controllers: &str) -> bool {
    controllers.split(',').any(|controller| controller == "memory")
}

impl Free {
    fn tighten_v1(&mut self, group: &Path) {
        let statistics = read(&group.join("memory.stat"));
        let cache = file_cache(&statistics, ["total_active_file", "total_inactive_file"]);
        // The statistics also give the limits of ancestors that a container cannot see.
        let free_under = |prefix: &str, inherited: &str| {
            let limits = [number(group, &format!("{prefix}.limit_in_bytes")), field(&statistics, inherited)];
            unused(limits.into_iter().flatten().min(), number(group, &format!("{prefix}.usage_in_bytes")), cache)
        };
        self.memory = self.memory.min(free_under("memory", "hierarchical_memory_limit"));
        self.memory_and_swap = self.memory_and_swap.min(free_under("memory.memsw", "hierarchical_memsw_limit"));
    }

    fn tighten_v2(&mut self, group: &Path) {
        // Most groups have no limit, and the kernel is slow to gather the statistics of a large one.
        if let limit @ Some(_) = number(group, "memory.max") {
            let cache = file_cache(&read(&group.join("memory.stat")), ["active_file", "inactive_file"]);
            self.memory = self.memory.min(unused(limit, number(group, "memory.current"), cache));
        }
        self.swap = self.swap.min(unused(number(group, "memory.swap.max"), number(group, "memory.swap.current"), 0));
    }
}

/// The number in one of a group's files. The word `max`, which means no limit, is none.
fn number(group: &Path, file: &str) -> Option<u64> {
    read(&group.join(file)).trim().parse().ok()
}

/// The cached pages of files, which count as usage, but which the kernel drops before it kills a process.
fn file_cache(statistics: &str, fields: [&str; 2]) -> u64 {
    fields.into_iter().filter_map(|name| field(statistics, name)).sum()
}

fn unused(limit: Option<u64>, usage: Option<u64>, reclaimable: u64) -> u64 {
    match limit {
        Some(limit) => limit.saturating_sub(usage.unwrap_or(0).saturating_sub(reclaimable)),
        None => u64::MAX,
    }
}
