//! How much memory and processor time this process may use.
//!
//! On Linux each control group above the process may set a limit, and the least one holds.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use sysinfo::{MemoryRefreshKind, RefreshKind, System};

/// The threads that can run at once.
pub fn cores() -> usize {
    static CORES: LazyLock<usize> =
        LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    *CORES
}

/// The bytes of the machine, or of the container if that has fewer.
pub fn total_memory() -> Option<u64> {
    let memory = RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram());
    let machine = System::new_with_specifics(memory).ok().map(|system| system.total_memory());
    machine.into_iter().chain(memory_limit(Path::new("/"))).min()
}

fn memory_limit(root: &Path) -> Option<u64> {
    let limits = groups(root, "memory").into_iter().flat_map(|group| {
        ["memory.max", "memory.high", "memory.limit_in_bytes"].map(|file| number(&group, file, 0))
    });
    limits.flatten().min()
}

/// The seconds of processor time that the process gets in a second, if that is limited.
pub(super) fn cpu_quota(root: &Path) -> Option<f64> {
    let quotas = groups(root, "cpu").into_iter().filter_map(|group| {
        let time =
            number(&group, "cpu.max", 0).or_else(|| number(&group, "cpu.cfs_quota_us", 0))?;
        let period =
            number(&group, "cpu.max", 1).or_else(|| number(&group, "cpu.cfs_period_us", 0))?;
        Some(time as f64 / period as f64)
    });
    quotas.min_by(f64::total_cmp)
}

/// A file's word at `position`. The words for no limit, `max` and `-1`, give `None`.
fn number(group: &Path, file: &str, position: usize) -> Option<u64> {
    fs::read_to_string(group.join(file)).ok()?.split_whitespace().nth(position)?.parse().ok()
}

/// The folders of the process's group and of those above it, in both versions of control groups.
fn groups(root: &Path, controller: &str) -> Vec<PathBuf> {
    let [memberships, mounts] = ["proc/self/cgroup", "proc/self/mountinfo"]
        .map(|file| fs::read_to_string(root.join(file)).unwrap_or_default());
    let has_controller = |list: &str| list.split(',').any(|name| name == controller);
    let mut folders = Vec::new();
    for mount in mounts.lines() {
        // The fourth word is the group that is mounted, and the fifth is where.
        let words: Vec<&str> = mount.split(' ').collect();
        let [_, _, _, mounted, place, .., kind, _, options] = words[..] else { continue };
        // A line is `id:controllers:path`, and version 2 lists no controllers.
        let own = memberships.lines().find_map(|line| {
            let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
            let is_v1 = kind == "cgroup" && has_controller(options) && has_controller(controllers);
            (is_v1 || kind == "cgroup2" && controllers.is_empty()).then_some(Path::new(path))
        });
        if let Some(below) = own.and_then(|own| own.strip_prefix(mounted).ok()) {
            let place = root.join(place.trim_start_matches('/'));
            folders.extend(below.ancestors().map(|group| place.join(group)));
        }
    }
    folders
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The limits in a made-up file system of these files.
    fn limits(files: &[(&str, &str)]) -> (Option<u64>, Option<f64>) {
        let root = tempfile::tempdir().unwrap();
        for (path, text) in files {
            let path = root.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        (memory_limit(root.path()), cpu_quota(root.path()))
    }

    #[test]
    fn the_least_limit_of_nested_groups_holds() {
        let files = [
            ("proc/self/cgroup", "0::/team.slice/fitd.service/main\n"),
            (
                "proc/self/mountinfo",
                "35 24 0:30 / /sys/fs/cgroup rw shared:9 - cgroup2 cgroup2 rw\n",
            ),
            ("sys/fs/cgroup/team.slice/memory.max", "2000\n"),
            ("sys/fs/cgroup/team.slice/cpu.max", "400000 100000\n"),
            ("sys/fs/cgroup/team.slice/fitd.service/memory.max", "3000\n"),
            ("sys/fs/cgroup/team.slice/fitd.service/memory.high", "max\n"),
            ("sys/fs/cgroup/team.slice/fitd.service/cpu.max", "25000 50000\n"),
            ("sys/fs/cgroup/team.slice/fitd.service/main/cpu.max", "max 100000\n"),
            ("sys/fs/cgroup/other.slice/memory.max", "1\n"),
        ];
        assert_eq!(limits(&files), (Some(2000), Some(0.5)));
        assert_eq!(limits(&files[..2]), (None, None));
        assert_eq!(limits(&[]), (None, None));
    }

    #[test]
    fn reads_version_1_in_a_container_that_mounts_only_its_own_group() {
        let mounts = "40 39 0:35 /docker/c1 /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory\n\
                      41 39 0:36 /docker/c1 /sys/fs/cgroup/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct\n";
        let files = [
            (
                "proc/self/cgroup",
                "5:cpuset:/\n4:memory:/docker/c1/app\n2:cpu,cpuacct:/docker/c1/app\n",
            ),
            ("proc/self/mountinfo", mounts),
            ("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n"),
            ("sys/fs/cgroup/memory/app/memory.limit_in_bytes", "5000\n"),
            ("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "150000\n"),
            ("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n"),
            ("sys/fs/cgroup/cpu,cpuacct/app/cpu.cfs_quota_us", "-1\n"),
            ("sys/fs/cgroup/cpu,cpuacct/app/cpu.cfs_period_us", "100000\n"),
        ];
        assert_eq!(limits(&files), (Some(5000), Some(1.5)));
    }
}
