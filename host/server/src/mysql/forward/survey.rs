//! Reading what a database has: the tables whose keys are filled, and all that could take those keys.

use std::sync::Arc;

use seqmark_core::{Admin, Name};
use seqmark_formats::sql::AutoIncrement;
use seqmark_formats::sql::forwarding::{Body, Forcing, Native, Objects, Target};

use super::Stop;
use super::inspector::Sight;
use super::schema::{Problem, Schema, Table};
use super::upstream::Upstream;
use crate::state::State;

const SYSTEM: &str = "('mysql', 'sys', 'information_schema', 'performance_schema')";
/// A suggestion for where Seqmark's keys end leaves the others exact in JavaScript too.
const SUGGESTED_MAX: i64 = 1 << 52;

/// A routine, a trigger or an event.
struct Program {
    kind: String,
    database: String,
    name: String,
    text: String,
    /// For a trigger, its table and when it runs, such as `BEFORE INSERT`.
    table: String,
    moment: String,
}

impl Program {
    fn body(&self) -> Body<'_> {
        Body { database: &self.database, text: self.text.as_bytes() }
    }
}

pub(super) fn quoted(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\\', "\\\\").replace('\'', "''"))
}

fn most_of(column_type: &str) -> i64 {
    let sizes = [("tinyint", 8), ("smallint", 16), ("mediumint", 24), ("int", 32)];
    let bits = sizes.iter().find(|(name, _)| column_type.starts_with(name)).map_or(64, |(_, bits)| *bits);
    i64::MAX >> (64 - bits - i32::from(bits < 64 && column_type.contains("unsigned")))
}

/// Whether the lines of `SHOW GRANTS` surely give a privilege on a table.
fn is_granted(grants: &[[String; 1]], privilege: &str, database: &str, table: &str) -> bool {
    let places =
        ["*.*".into(), format!("{}.*", quoted(database)), format!("{}.{}", quoted(database), quoted(table))];
    grants.iter().filter_map(|[line]| line.strip_prefix("GRANT ")?.split_once(" ON ")).any(
        |(privileges, rest)| {
            privileges.split(", ").any(|each| [privilege, "ALL PRIVILEGES"].contains(&each))
                && places.iter().any(|place| rest.replace('\\', "").starts_with(&format!("{place} TO ")))
        },
    )
}

struct Survey<'a> {
    upstream: &'a Upstream,
    state: &'a Arc<State>,
    schema: Schema,
    objects: Objects,
    /// Each table's database, name and type.
    listed: Vec<[String; 3]>,
    programs: Vec<Program>,
    grants: Vec<[String; 1]>,
}

impl Upstream {
    pub(super) async fn texts<const N: usize>(&self, query: &str) -> Result<Vec<[String; N]>, Stop> {
        let text = |row: &[Vec<u8>], place| {
            row.get(place).map(|cell: &Vec<u8>| String::from_utf8_lossy(cell).into())
        };
        Ok(self
            .inspect(Sight::Written, query)
            .await?
            .iter()
            .map(|row| std::array::from_fn(|place| text(row, place).unwrap_or_default()))
            .collect())
    }

    pub(super) async fn survey(&self, state: &Arc<State>, keys: &[AutoIncrement]) -> Result<Schema, Stop> {
        let listed = format!(
            "SELECT table_schema, table_name, table_type FROM information_schema.tables WHERE table_schema NOT IN {SYSTEM}"
        );
        let mut survey = Survey {
            upstream: self,
            state,
            schema: Schema::default(),
            objects: Objects::default(),
            listed: self.texts(&listed).await?,
            programs: self.programs().await?,
            grants: self.texts("SHOW GRANTS").await?,
        };
        for [name, value] in
            self.texts("SHOW VARIABLES WHERE variable_name IN ('version', 'wsrep_on')").await?
        {
            survey.schema.is_mariadb |= name == "version" && value.contains("MariaDB");
            survey.schema.is_galera |= name == "wsrep_on" && value == "ON";
        }
        survey.find_inserting_functions();
        for key in keys {
            survey.add_key(key).await?;
        }
        survey.add_views().await?;
        survey.add_natives().await?;
        Ok(Schema { objects: Arc::new(survey.objects), ..survey.schema })
    }

    async fn programs(&self) -> Result<Vec<Program>, Stop> {
        let mut all = Vec::new();
        for query in [
            "SELECT LOWER(routine_type), routine_schema, routine_name, routine_definition FROM information_schema.routines WHERE routine_schema",
            "SELECT 'event', event_schema, event_name, event_definition FROM information_schema.events WHERE event_schema",
            "SELECT 'trigger', trigger_schema, trigger_name, action_statement, event_object_table, \
             CONCAT(action_timing, ' ', event_manipulation) FROM information_schema.triggers WHERE trigger_schema",
        ] {
            let rows = self.texts(&format!("{query} NOT IN {SYSTEM}")).await?;
            all.extend(rows.into_iter().map(|[kind, database, name, text, table, moment]| Program {
                kind,
                database,
                name,
                text,
                table,
                moment,
            }));
        }
        Ok(all)
    }
}

impl Survey<'_> {
    fn find_inserting_functions(&mut self) {
        let mut others: Vec<_> = self.programs.iter().filter(|program| program.kind == "function").collect();
        let found = &mut self.objects.inserting_functions;
        loop {
            let more: Vec<_> = others.extract_if(.., |function| function.body().may_insert(found)).collect();
            if more.is_empty() {
                return;
            }
            found.extend(more.iter().map(|function| function.name.clone()));
        }
    }

    fn forcing(&self, database: &str, table: &str) -> Forcing {
        let may = |privilege| is_granted(&self.grants, privilege, database, table);
        // The first shows the triggers. MySQL needs the second to be rid of a value that no row has taken.
        if !may("TRIGGER") || !(self.schema.is_mariadb || may("CREATE TEMPORARY TABLES")) {
            return Forcing::Never;
        }
        let triggers =
            self.programs.iter().filter(|program| (&*program.database, &*program.table) == (database, table));
        let inserting =
            triggers.filter(|trigger| trigger.body().may_insert(&self.objects.inserting_functions));
        let allowed = |trigger: &Program| {
            if trigger.moment == "BEFORE INSERT" { Forcing::Never } else { Forcing::IfEveryRowIsNew }
        };
        inserting.map(allowed).min().unwrap_or(Forcing::Always)
    }

    async fn add_key(&mut self, key: &AutoIncrement) -> Result<(), Stop> {
        let base = self.objects.targets.len();
        let (databases, others) = Default::default();
        let mut target = Target {
            key: key.clone(),
            base,
            databases,
            others,
            forcing: Forcing::Always,
            is_shared: false,
            refusal: None,
        };
        let is_named =
            |[database, name, kind]: &&[String; 3]| kind != "SEQUENCE" && key.is_for(database, name);
        let named: Vec<_> = self.listed.iter().filter(is_named).cloned().collect();
        for [database, name, kind] in named {
            let own = format!("table_schema = {} AND table_name = {}", literal(&database), literal(&name));
            let column = literal(key.column());
            let query = format!(
                "SELECT column_type, extra LIKE '%auto_increment%', \
                 (SELECT CONCAT(engine = 'InnoDB', ' ', IFNULL(auto_increment, 1)) FROM information_schema.tables WHERE {own}), \
                 (SELECT 1 FROM information_schema.statistics WHERE {own} AND non_unique = 0 \
                  GROUP BY index_name HAVING COUNT(*) = 1 AND MAX(column_name = {column}) LIMIT 1) \
                 FROM information_schema.columns WHERE {own} AND column_name = {column}"
            );
            let Some([column_type, is_automatic, storage, is_unique]) =
                self.upstream.texts(&query).await?.pop()
            else {
                target.others.push(database);
                continue;
            };
            let (is_transactional, counter) = storage.split_once(' ').unwrap_or_default();
            let table = Table {
                base,
                quoted: format!("{}.{}", quoted(&database), quoted(&name)),
                column: quoted(key.column()),
                sequence: key.sequence().clone(),
                key_max: most_of(&column_type),
                is_transactional: is_transactional == "1",
                is_unique: is_unique == "1",
                is_temporary: false,
                database: database.clone(),
            };
            let is_automatic = is_automatic == "1" && kind != "VIEW";
            target.forcing = target.forcing.min(if is_automatic {
                self.forcing(&database, &name)
            } else {
                Forcing::Never
            });
            if is_automatic && !self.is_past_sequence(key.sequence(), counter.parse().unwrap_or(1)).await {
                target.is_shared = true;
                self.find_rivals(&table, &key.at(&database, &name, key.column()));
            }
            target.databases.push((database.clone(), database));
            self.schema.tables.push(table);
        }
        // Until it is made, it must be taken for the usual kind.
        target.is_shared |= target.databases.is_empty();
        self.objects.targets.push(target);
        Ok(())
    }

    /// Whether a table's own counter is beyond all that its sequence can give.
    async fn is_past_sequence(&self, sequence: &Name, counter: u64) -> bool {
        let sequence = sequence.clone();
        let described = self.state.blocking(move |state| state.database.describe(&sequence)).await;
        described.is_ok_and(|sequence| i128::from(counter) > sequence.definition.max.into())
    }

    fn find_rivals(&mut self, table: &Table, key: &AutoIncrement) {
        for program in self.programs.iter().filter(|program| program.body().takes_keys_of(key)) {
            let (sequence, end) = (
                shlex::try_quote(table.sequence.as_str()).unwrap_or_default(),
                SUGGESTED_MAX.min(table.key_max / 2),
            );
            let cause = format!(
                "the {} {}.{} inserts into {}, and would take keys that Seqmark gives too; pass it the key, or keep the two apart: \
                 run `seqmark alter {sequence} --max {end}`, and then ALTER TABLE {} AUTO_INCREMENT = {}",
                program.kind,
                quoted(&program.database),
                quoted(&program.name),
                table.quoted,
                table.quoted,
                end + 1
            );
            self.objects
                .refused_procedures
                .extend((program.kind == "procedure").then(|| (program.name.clone(), cause.clone())));
            self.schema.problems.push(Problem { base: Some(table.base), cause });
        }
    }

    /// An INSERT into a view is one into its table, which may be a view too.
    async fn add_views(&mut self) -> Result<(), Stop> {
        let query = format!(
            "SELECT table_schema, table_name, view_definition FROM information_schema.views WHERE is_updatable = 'YES' AND table_schema NOT IN {SYSTEM}"
        );
        let mut views: Vec<[String; 3]> = self.upstream.texts(&query).await?;
        views.retain(|[database, name, _]| {
            !self.objects.targets.iter().any(|target| target.key.is_for(database, name))
        });
        let mut place = 0;
        while let Some(under) = self.objects.targets.get(place).cloned() {
            for (own, table_database) in &under.databases {
                let key = under.key.at(own, under.key.table(), under.key.column());
                for [database, name, text] in views.extract_if(.., |[database, _, text]| {
                    Body { database, text: text.as_bytes() }.reads(&key)
                }) {
                    let column = Body { database: &database, text: text.as_bytes() }.name_of(&key);
                    let is_fillable = column
                        .as_ref()
                        .is_some_and(|column| !column.is_empty() || under.forcing > Forcing::Never);
                    let refusal = (!is_fillable && under.is_shared).then(|| {
                        format!(
                            "{} cannot be filled through the view {}; insert into the table itself",
                            key.key(),
                            quoted(&name)
                        )
                    });
                    if is_fillable || refusal.is_some() {
                        self.objects.targets.push(Target {
                            key: key.at(&database, &name, &column.unwrap_or_default()),
                            databases: vec![(database, table_database.clone())],
                            refusal: refusal.or(under.refusal.clone()),
                            ..under.clone()
                        });
                    }
                }
            }
            place += 1;
        }
        Ok(())
    }

    async fn add_natives(&mut self) -> Result<(), Stop> {
        for [database, name, _] in self.listed.iter().filter(|[.., kind]| kind == "SEQUENCE") {
            let is_near = *database == self.upstream.database()
                || self.schema.tables.iter().any(|table| table.database == *database);
            let spellings = [is_near.then(|| name.clone()), Some(format!("{database}.{name}"))];
            let names: Vec<_> =
                spellings.into_iter().flatten().filter_map(|name| Name::parse(&name).ok()).collect();
            let counts_apart = move |state: &State| {
                let mut live = names.iter().filter_map(|name| state.database.describe(name).ok());
                Ok(live.find(|own| {
                    !own.definition.kind.counter().is_some_and(|counter| counter.kind.is_native())
                }))
            };
            let refusal = self.state.blocking(counts_apart).await?.map(|own| {
                let word = shlex::try_quote(own.name.as_str()).unwrap_or_default();
                format!(
                    "the sequence {0}.{1} counts in the database, and {2} in Seqmark too, so they would give the same IDs; \
                     run DROP SEQUENCE {0}.{1}, or `seqmark alter {word} --counter URL --holds native --table NAME`",
                    quoted(database), quoted(name), own.name
                )
            });
            self.schema.problems.extend(refusal.clone().map(|cause| Problem { base: None, cause }));
            self.objects.natives.push(Native { database: database.clone(), name: name.clone(), refusal });
        }
        Ok(())
    }
}
