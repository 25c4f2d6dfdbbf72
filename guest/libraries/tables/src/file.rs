//! What the file that a SQLite store is in tells about it.

use seqmark_core::{Code, Result};
use seqmark_records::{Evidence, Sign, Signs};
use serde::Deserialize;

/// SQLite's log needs memory that all its users share, so two machines would each have their own.
const SHARED_FILE_SYSTEMS: [&str; 14] = [
    "nfs",
    "nfs4",
    "cifs",
    "smb3",
    "afs",
    "ceph",
    "lustre",
    "glusterfs",
    "fuse.glusterfs",
    "fuse.sshfs",
    "fuse.s3fs",
    "fuse.gcsfuse",
    "fuse.rclone",
    "fuse.juicefs",
];

/// What a host's system says of a store's file. Numbers are in decimal, and what is not known is empty.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct FileFacts {
    /// Absolute, and with no symbolic link in it.
    pub path: String,
    /// Its inode.
    pub inode: String,
    /// That of its folder.
    pub folder_inode: String,
    /// When it was made, in nanoseconds since 1970.
    pub born: String,
    /// How many hard links it has.
    pub links: u64,
    /// The text of `/proc/self/mountinfo`.
    pub mounts: String,
}

/// The part of the facts that each read of the head is compared with.
#[derive(Clone)]
pub struct FileEvidence {
    signs: Signs,
    is_linked: bool,
}

impl FileFacts {
    /// Refuses a file that is kept where its log would not be the only one.
    pub fn evidence(self) -> Result<FileEvidence> {
        self.check_mount()?;
        let mut signs = Signs::default();
        signs.set(Sign::Inode.as_ref(), &self.inode);
        signs.set(Sign::Born.as_ref(), &self.born);
        if !self.folder_inode.is_empty() {
            let name = self.path.rsplit('/').next().unwrap_or_default();
            signs.set(Sign::Name.as_ref(), &format!("{}/{name}", self.folder_inode));
            signs.set(Sign::Path.as_ref(), &self.path);
        }
        Ok(FileEvidence { signs, is_linked: self.links > 1 })
    }

    fn check_mount(&self) -> Result<()> {
        let path = &self.path;
        let escape = |path: String, c: char| path.replace(c, &format!("\\{:03o}", u32::from(c)));
        let spelled = ['\\', ' ', '\t', '\n'].into_iter().fold(path.clone(), escape);
        let has_file = |point: &str| {
            let rest = spelled.strip_prefix(point.trim_end_matches('/'));
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        let mounts = self.mounts.lines().filter_map(|line| {
            let (place, source) = line.split_once(" - ")?;
            Some((place.split(' ').nth(4)?, source.split(' ').next()?))
        });
        // Of several at one point, the last hides the others.
        let problem = match mounts.filter(|(point, _)| has_file(point)).max_by_key(|(point, _)| point.len()) {
            Some((point, _)) if point == spelled => {
                "is mounted by itself, so it would have a second log here, and give IDs twice; mount its folder instead".into()
            }
            Some((_, kind)) if SHARED_FILE_SYSTEMS.contains(&kind) => format!(
                "is on a network file system ({kind}), where two machines would give the same IDs; keep it on a local disk, and share it with `seqmark serve`"
            ),
            _ => return Ok(()),
        };
        Err(Code::WouldReissue.error(format!("{path} {problem}")))
    }
}

impl FileEvidence {
    /// Adds itself to the evidence about its store.
    pub(crate) fn add_to(self, evidence: &mut Evidence) {
        (evidence.signs, evidence.is_linked, evidence.is_file) = (self.signs, self.is_linked, true);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MOUNTS: &str = "\
21 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw
40 21 0:50 / /mnt/team\\040drive rw shared:9 - nfs4 files:/team rw,vers=4.2
41 40 8:17 / /mnt/team\\040drive/local rw - xfs /dev/sdb1 rw
42 21 0:51 / /srv rw - cifs //files/srv rw
43 42 8:33 / /srv rw - ext4 /dev/sdc1 rw
";

    #[test]
    fn only_the_mount_that_has_the_file_counts() {
        let refusal = |path: &str| {
            let facts = FileFacts { path: path.into(), mounts: MOUNTS.into(), ..FileFacts::default() };
            facts.evidence().err().map(|error| error.message)
        };
        assert!(
            refusal("/mnt/team drive/ids.db")
                .is_some_and(|cause| cause.contains("network file system (nfs4)"))
        );
        for path in ["/ids.db", "/mnt/team drive 2/ids.db", "/mnt/team drive/local/ids.db", "/srv/ids.db"] {
            assert_eq!(refusal(path), None, "{path}");
        }
    }
}
