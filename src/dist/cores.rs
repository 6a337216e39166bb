//! The processor cores that a rank may use, and its share of them.

/// The most cores that a set can name.
const MAX_CORES: usize = 1024;

/// Open MPI sets a variable with one of these in its name when the user chooses where ranks run.
const PLACEMENT_SETTINGS: [&str; 7] =
    ["binding_policy", "bind_to", "mapping_policy", "cpu_set", "cpu_list", "cpus_per", "rankfile"];

/// Lets the calling thread use every core of its control group, if Open MPI has bound it to one core unasked. That is
/// its default in a job of one or two ranks. In a larger job it binds each rank to a socket, which suits threads.
pub(super) fn undo_default_binding() {
    let ranks = std::env::var("OMPI_COMM_WORLD_SIZE").unwrap_or_default();
    if !matches!(ranks.as_str(), "1" | "2") {
        return;
    }
    for (name, _) in std::env::vars_os() {
        let name = name.to_string_lossy();
        if name.contains("_MCA_") && PLACEMENT_SETTINGS.iter().any(|setting| name.contains(setting)) {
            return;
        }
    }
    #[cfg(target_os = "linux")]
    {
        let mut every_core = rustix::thread::CpuSet::new();
        for core in 0..MAX_CORES {
            every_core.set(core);
        }
        // The kernel leaves out the cores that the control group forbids. If it refuses, the binding stays.
        let _ = rustix::thread::sched_setaffinity(None, &every_core);
    }
}

/// For each core, 1 if the calling thread may run on it and otherwise 0.
pub(super) fn allowed() -> Vec<u8> {
    #[cfg(target_os = "linux")]
    if let Ok(cores) = rustix::thread::sched_getaffinity(None) {
        return (0..MAX_CORES).map(|core| u8::from(cores.is_set(core))).collect();
    }
    (0..MAX_CORES).map(|core| u8::from(core < parallelism())).collect()
}

/// The threads for a rank that is allowed the cores `own`. `everyone` has the sets of all the ranks on its machine, one
/// after another.
pub(super) fn share(own: &[u8], everyone: &[u8]) -> usize {
    let cores = own.iter().filter(|&&allowed| allowed == 1).count();
    let overlaps = |other: &&[u8]| other.iter().zip(own).any(|(theirs, ours)| theirs & ours == 1);
    let sharers = everyone.chunks(MAX_CORES).filter(overlaps).count();
    let mut threads = cores / sharers.max(1);
    // A quota of processor time allows fewer threads than there are cores, and all the ranks draw on it.
    if parallelism() < cores {
        let ranks = everyone.len() / MAX_CORES;
        threads = threads.min(parallelism() / ranks);
    }
    threads.max(1)
}

fn parallelism() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}
