//! What a server takes over from Carte.

use seqmark_core::Name;

type Admit = Box<dyn Fn(&str, &[u8]) -> bool + Send + Sync>;
type Adopt = Box<dyn Fn(&Name) -> seqmark_core::Result<()> + Send + Sync>;

/// What a Carte server's own files add to Kettle's routes.
#[derive(Default)]
pub struct Carte {
    /// The routes are also served under this first segment.
    pub web_app_name: Option<String>,
    /// Checks a user's password. Such a login can draw from any sequence, on these routes alone.
    pub admit: Option<Admit>,
    /// Gets the chance to create a sequence before this server first draws from it. It may block.
    pub adopt: Option<Adopt>,
}
