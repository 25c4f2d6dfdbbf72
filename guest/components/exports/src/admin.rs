//! `seqmark:ids/admin`.

use seqmark_core::{
    Admin, BlockSize, Change, Code, Count, Name, Options, Pattern, Result, Rule, Rules, Sequence, Target,
    refuse,
};

use self::bindings::exports::seqmark::ids::admin::{self as wit, AutocreateRule, Guest, SequenceInfo};
use crate::sequence::types::Error;
use crate::{Component, Own, Standalone};

#[doc(hidden)]
pub mod bindings {
    wit_bindgen::generate!({
        path: "../../../wit",
        inline: "package seqmark:exports; world manager { export seqmark:ids/admin@1.0.0; export seqmark:hosting/manage@1.1.0; }",
        world: "seqmark:exports/manager",
        generate_all,
        with: { "seqmark:ids/types@1.0.0": crate::sequence::types },
        pub_export_macro: true,
        export_macro_name: "export_admin",
        default_bindings_module: "seqmark_exports::admin::bindings",
    });
}

pub(crate) fn change<S: Standalone>(name: &str, change: &Change) -> Result<Sequence> {
    let result = S::with(|store| store.change(&Name::parse(name)?, change));
    // `unavailable` leaves it open whether the change was made.
    if result.as_ref().err().is_none_or(|error| error.code == Code::Unavailable) {
        crate::sequence::drop_block(name);
    }
    Ok(result?.sequence)
}

fn changed<S: Standalone>(name: &str, what: Change) -> Result<SequenceInfo, Error> {
    Ok(info(change::<S>(name, &what)?))
}

impl<S: Standalone> Guest for Component<Own<S>> {
    fn create(name: String, options: Option<wit::Options>) -> Result<SequenceInfo, Error> {
        changed::<S>(&name, Change::Create(options.map(read_options).transpose()?.unwrap_or_default()))
    }

    fn describe(name: String) -> Result<SequenceInfo, Error> {
        Ok(info(S::with(|store| store.describe(&Name::parse(&name)?))?))
    }

    fn list_sequences() -> Result<Vec<SequenceInfo>, Error> {
        Ok(S::with(Admin::list)?.into_iter().map(info).collect())
    }

    fn alter(name: String, options: wit::Options) -> Result<SequenceInfo, Error> {
        changed::<S>(&name, Change::alter(read_options(options)?))
    }

    fn advance(name: String, to: i64) -> Result<SequenceInfo, Error> {
        changed::<S>(&name, Change::Advance(Target::To(to)))
    }

    fn restart(name: String, reuse: wit::Reuse, at: Option<i64>) -> Result<SequenceInfo, Error> {
        changed::<S>(&name, Change::Restart { at, allow_reuse: reuse == wit::Reuse::AllowReuse })
    }

    fn delete(name: String) -> Result<(), Error> {
        changed::<S>(&name, Change::Delete).map(drop)
    }

    fn get_autocreate() -> Result<Vec<AutocreateRule>, Error> {
        Ok(write_rules(S::with(Admin::rules)?))
    }

    fn set_autocreate(rules: Vec<AutocreateRule>) -> Result<Vec<AutocreateRule>, Error> {
        let read = |rule: AutocreateRule| {
            let block_size = rule.block_size.map(read_size).transpose()?;
            Ok(Rule::new(Pattern::parse(&rule.pattern)?, rule.enabled).with(rule.start, None, block_size))
        };
        let list = rules.into_iter().map(read).collect::<Result<_>>()?;
        Ok(write_rules(S::with(|store| store.set_rules_keeping_maxima(&Rules { list, version: None }))?))
    }
}

fn read_size(size: u64) -> Result<BlockSize> {
    if size == 0 { Ok(BlockSize::Auto) } else { Count::new(size).map(BlockSize::Fixed) }
}

fn write_size(size: BlockSize) -> u64 {
    match size {
        BlockSize::Auto => 0,
        BlockSize::Fixed(count) => count.get(),
    }
}

fn read_options(wit: wit::Options) -> Result<Options> {
    let mut options = Options {
        start: wit.start,
        step: wit.step,
        min: wit.min,
        max: wit.max,
        cycle: wit.cycle,
        block_size: wit.block_size.map(read_size).transpose()?,
        description: wit.description,
        warn_at: wit.warn_at.map(Some),
        allow_reuse: wit.allow_reuse.unwrap_or(false),
        ..Options::default()
    };
    if let Some(layout) = wit.layout {
        options.set_layout(&layout)?;
    }
    if options == Options::default() {
        refuse!(
            Invalid,
            "no option is set; is one misspelt? They are start, step, min, max, cycle, block-size, \
             description, warn-at, layout and allow-reuse"
        );
    }
    Ok(options)
}

fn info(sequence: Sequence) -> SequenceInfo {
    let Sequence { name, definition, tidemark, next, left, rewound, .. } = sequence;
    SequenceInfo {
        name: name.into(),
        start: definition.start,
        step: definition.step,
        min: definition.min,
        max: definition.max,
        cycle: definition.kind.cycles(),
        block_size: write_size(definition.block_size),
        description: definition.description,
        warn_at: definition.warn_at,
        layout: definition.kind.layout_text(),
        tidemark,
        next,
        left,
        rewound,
    }
}

fn write_rules(rules: Rules) -> Vec<AutocreateRule> {
    let write = |rule: Rule| AutocreateRule {
        pattern: rule.pattern.as_str().into(),
        enabled: rule.enabled,
        start: Some(rule.start),
        block_size: Some(write_size(rule.block_size)),
    };
    rules.list.into_iter().map(write).collect()
}
