//! XML as Kettle reads it: direct children, any letter case, and variables.

use percent_encoding::percent_decode_str;
use seqmark_core::{Error, Result};

/// Looks up a variable.
pub type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

#[derive(Clone, Copy)]
pub(super) struct Element<'a> {
    pub node: roxmltree::Node<'a, 'a>,
    /// How many lines came before the document.
    pub blank_lines: usize,
    pub variable: Variables<'a>,
}

impl<'a> Element<'a> {
    pub fn is(self, tag: &str) -> bool {
        self.node.tag_name().name().eq_ignore_ascii_case(tag)
    }

    pub fn children(self, tag: &str) -> impl Iterator<Item = Element<'a>> {
        self.node.children().map(move |node| Element { node, ..self }).filter(move |child| child.is(tag))
    }

    pub fn refuse(self, cause: impl std::fmt::Display) -> Error {
        crate::at_line(
            self.node.document().text_pos_at(self.node.range().start).row as usize + self.blank_lines,
            cause,
        )
    }

    /// A child's text, unless it is missing or empty.
    pub fn value(self, tag: &str) -> Result<Option<String>> {
        let Some(child) = self.children(tag).next() else { return Ok(None) };
        let mut text: String =
            child.node.children().filter(roxmltree::Node::is_text).filter_map(|node| node.text()).collect();
        for (open, close) in [("${", "}"), ("%%", "%%")] {
            let (mut done, mut rest) = (String::new(), text.as_str());
            while let Some((before, (name, after))) =
                rest.split_once(open).and_then(|(before, inside)| Some((before, inside.split_once(close)?)))
            {
                let value = match (self.variable)(name) {
                    Some(value) => value,
                    // A password may only look as if it held one, and must not be shown.
                    None if tag == "password" && (!before.is_empty() || !after.trim().is_empty()) => {
                        format!("{open}{name}{close}")
                    }
                    None => {
                        return Err(
                            child.refuse(format!("the variable {name} is not set in the environment"))
                        );
                    }
                };
                (done, rest) = (done + before + &value, after);
            }
            text = done + rest;
        }
        Ok(Some(text.trim().to_owned()).filter(|text| !text.is_empty()))
    }

    pub fn required(self, tag: &str) -> Result<String> {
        self.value(tag)?
            .ok_or_else(|| self.refuse(format!("<{}> has no <{tag}>", self.node.tag_name().name())))
    }

    pub fn flag(self, tag: &str) -> Result<bool> {
        match self.value(tag)?.map(|value| value.to_uppercase()).as_deref() {
            Some("Y") => Ok(true),
            None | Some("N" | "NO" | "FALSE") => Ok(false),
            Some(other) => {
                Err(self.refuse(format!("<{tag}> is {other:?}, which Carte takes for no; write Y or N")))
            }
        }
    }

    /// Kettle writes -1 for none.
    pub fn port(self) -> Result<Option<u16>> {
        let port = self.value("port")?.filter(|port| port != "-1");
        port.map(|port| port.parse().map_err(|_| self.refuse(format!("{port:?} is not a port")))).transpose()
    }

    pub fn password(self) -> Result<Option<String>> {
        let decrypted = self.value("password")?.map(|text| {
            super::passwords::decrypt(&text).ok_or_else(|| self.refuse("its Encrypted password is damaged"))
        });
        Ok(decrypted.transpose()?.filter(|password| !password.is_empty()))
    }

    /// One of a connection's options for its driver, such as `POSTGRESQL.ssl`. Kettle puts the database's
    /// name into the driver's URL as it is, so people also write options after that.
    pub fn driver_option(self, option: &str) -> Result<Option<String>> {
        let database = self.value("database")?.unwrap_or_default();
        let mut pairs = database.split(['?', '&']).skip(1).filter_map(|pair| pair.split_once('='));
        let written =
            pairs.find(|(name, _)| option.split_once('.').is_some_and(|(_, wanted)| wanted == *name));
        let written = written.map(|(_, value)| percent_decode_str(value).decode_utf8_lossy().into());
        Ok(self.attribute(&format!("EXTRA_OPTION_{option}"))?.or(written))
    }

    /// One of a connection's `attributes`.
    pub fn attribute(self, code: &str) -> Result<Option<String>> {
        let mut all = self.children("attributes").flat_map(|list| list.children("attribute"));
        let found = all.find(|attribute| {
            attribute
                .value("code")
                .is_ok_and(|found| found.is_some_and(|found| found.eq_ignore_ascii_case(code)))
        });
        found.map_or(Ok(None), |attribute| attribute.value("attribute"))
    }
}
