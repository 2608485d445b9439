//! How much memory the process may use.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// Three quarters of physical memory, or of the process's cgroup limit if that is less. There is no
/// limit on a system that is not Unix.
pub fn default_memory_limit() -> usize {
    static LIMIT: LazyLock<usize> = LazyLock::new(|| {
        let read = |path: &Path| Some(String::from_utf8_lossy(&std::fs::read(path).ok()?).into());
        let cgroup = cfg!(target_os = "linux").then(|| cgroup_limit(read));
        physical_memory().min(cgroup.flatten().unwrap_or(usize::MAX)) / 4 * 3
    });
    *LIMIT
}

#[cfg(unix)]
fn physical_memory() -> usize {
    // SAFETY: `sysconf` has no preconditions.
    let ask = |name| unsafe { libc::sysconf(name) } as usize;
    ask(libc::_SC_PHYS_PAGES).saturating_mul(ask(libc::_SC_PAGESIZE))
}

#[cfg(not(unix))]
fn physical_memory() -> usize {
    usize::MAX
}

/// The least memory limit of the process's cgroup and its ancestors, in version 1 or 2.
///
/// The `sysinfo` crate has this too, but finds no limit where only an ancestor has the memory
/// controller.
fn cgroup_limit(read: impl Fn(&Path) -> Option<String>) -> Option<usize> {
    let groups = read("/proc/self/cgroup".as_ref())?;
    let mounts = read("/proc/self/mountinfo".as_ref())?;
    let has_memory = |list: &str| list.split(',').any(|name| name == "memory");
    let limit_under = |mount: &str| {
        let (place, system) = mount.split_once(" - ")?;
        let (file, is_unified) = match system.split(' ').collect::<Vec<_>>()[..] {
            ["cgroup2", ..] => ("memory.max", true),
            ["cgroup", _, options] if has_memory(options) => ("memory.limit_in_bytes", false),
            _ => return None,
        };
        let group = groups.lines().find_map(|line| {
            let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
            let matches = match is_unified {
                true => controllers.is_empty(),
                false => has_memory(controllers),
            };
            matches.then_some(Path::new(group))
        })?;
        // A container mounts only its own part of the hierarchy.
        let mut paths = place.split(' ').skip(3).map(unescape);
        let (root, mount_point) = (paths.next()?, paths.next()?);
        (group.strip_prefix(root).ok()?.ancestors())
            .filter_map(|group| read(&mount_point.join(group).join(file)))
            .filter_map(|limit| limit.trim().parse().ok())
            .min()
    };
    mounts.lines().filter_map(limit_under).min()
}

/// A path of `mountinfo`, which writes spaces and backslashes in octal.
fn unescape(path: &str) -> PathBuf {
    path.replace(r"\040", " ").replace(r"\134", r"\").into()
}

#[cfg(test)]
mod tests {
    use super::*;

    const V2: &str = "30 24 0:26 / /cg rw shared:4 - cgroup2 cgroup2 rw,nsdelegate";

    fn limit(groups: &str, mounts: &str, limits: &[(&str, &str)]) -> Option<usize> {
        let process = [
            ("/proc/self/cgroup", groups),
            ("/proc/self/mountinfo", mounts),
        ];
        cgroup_limit(|path| {
            let mut files = process.iter().chain(limits);
            let (_, text) = files.find(|(name, _)| path == Path::new(name))?;
            Some(format!("{text}\n"))
        })
    }

    #[test]
    fn the_least_limit_among_the_ancestors_holds() {
        let files = [
            ("/cg/a/memory.max", "3000"),
            ("/cg/a/b/memory.max", "max"),
            ("/cg/a/b/loose/memory.max", "5000"),
            ("/cg/a/b/tight/memory.max", "2000"),
            ("/cg/other/memory.max", "1000"),
        ];
        assert_eq!(limit("0::/a/b/loose", V2, &files), Some(3000));
        assert_eq!(limit("0::/a/b/tight", V2, &files), Some(2000));
        assert_eq!(limit("0::/a/b/no:controller", V2, &files), Some(3000));
        assert_eq!(limit("0::/free", V2, &files), None);
    }

    #[test]
    fn version_1_is_found_beside_version_2() {
        let mounts = format!(
            "{V2}\n31 24 0:27 / /cpu rw - cgroup cgroup rw,cpu\n\
             32 24 0:28 / /memory rw - cgroup cgroup rw,blkio,memory"
        );
        let files = [
            ("/memory/memory.limit_in_bytes", "9223372036854771712"),
            ("/memory/jobs/memory.limit_in_bytes", "4000"),
            ("/memory/jobs/7/memory.limit_in_bytes", "6000"),
            ("/memory/other/memory.limit_in_bytes", "1000"),
        ];
        let groups = "5:cpu:/other\n4:blkio,memory:/jobs/7\n0::/other";
        assert_eq!(limit(groups, &mounts, &files), Some(4000));
    }

    #[test]
    fn a_container_sees_its_own_group_at_the_mount_point() {
        assert_eq!(limit("0::/", V2, &[("/cg/memory.max", "700")]), Some(700));
        let mount = r"32 24 0:28 /box\134x2d1 /my\040groups ro - cgroup cgroup rw,memory";
        let files = [("/my groups/memory.limit_in_bytes", "800")];
        assert_eq!(limit(r"4:memory:/box\x2d1/job", mount, &files), Some(800));
        assert_eq!(limit("4:memory:/elsewhere", mount, &files), None);
    }

    #[test]
    fn there_is_no_limit_without_the_files() {
        assert_eq!(cgroup_limit(|_| None), None);
        assert_eq!(limit("", "", &[]), None);
    }
}
