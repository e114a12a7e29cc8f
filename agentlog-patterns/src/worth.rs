//! Guesses from a file's name whether it can be made again. Git's state says more, where it is known.

use crate::path::file_name;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Worth {
    /// Build output, a cache, a log or a scratch file.
    Generated,
    Database,
    /// A data set, a document or an upload, which git often ignores and no build makes.
    Data,
}

const TOOLS_FOLDERS: &str = "_build _site .angular .build .cache .dart_tool .direnv .docusaurus .eggs \
    .gradle .hypothesis .ipynb_checkpoints .mypy_cache .next .nox .nuxt .nyc_output .output \
    .parcel-cache .pytest_cache .ruff_cache .svelte-kit .terraform .tmp .tox .turbo .venv .vite \
    __pycache__ bower_components CMakeFiles generated htmlcov node_modules playwright-report \
    site-packages test-results";
/// Below a folder of sources, these are names of modules like any other.
const OUTPUT_FOLDERS: &str =
    "build cache Cache coverage dist log logs obj out target temp tmp vendor venv";
const SOURCE_FOLDERS: &str = "app cmd Desktop Documents internal lib Pictures pkg src";
const GENERATED_ENDINGS: &str = "a class coverage d DS_Store egg-info eslintcache gcda gcno lock \
    log map o obj orig pid pyc pyo rej so sock swp tmp tsbuildinfo";
/// A database removes these by itself.
const JOURNALS: [&str; 3] = ["-journal", "-shm", "-wal"];
const DATABASE_ENDINGS: &str = "aof db db3 duckdb ibd kdbx mdb rdb sqlite sqlite3 tfstate wt";
const DATA_FOLDERS: &str = "backup backups checkpoints data datasets db_data media notes pgdata \
    storage uploads";
const DATA_ENDINGS: &str = "ckpt csv docx dump h5 ipynb jsonl md npy npz parquet psd pt pth \
    safetensors sql tfvars tsv xlsx";
const SCRATCH_WORDS: &str = "ci e2e scratch temp test testdb testing tests throwaway tmp";

impl Worth {
    /// `path` is relative to the workspace or the home, whose own names say nothing.
    pub fn of(path: &str) -> Option<Self> {
        let name = file_name(path);
        let folders = || path[..path.len() - name.len()].split('/');
        let has_ending =
            |name: &str, list| name.rsplit_once('.').is_some_and(|it| is_among(it.1, list));
        let mut outer = folders().take_while(|it| !is_among(it, SOURCE_FOLDERS));
        if folders().any(|it| is_among(it, TOOLS_FOLDERS) || it.ends_with(".egg-info"))
            || outer.any(|it| is_among(it, OUTPUT_FOLDERS))
            || has_ending(name, GENERATED_ENDINGS)
            || JOURNALS.iter().any(|ending| name.ends_with(ending))
        {
            Some(Self::Generated)
        } else if has_ending(name, DATABASE_ENDINGS) {
            Some(if is_scratch_name(name) { Self::Generated } else { Self::Database })
        } else {
            (has_ending(name, DATA_ENDINGS) || folders().any(|it| is_among(it, DATA_FOLDERS)))
                .then_some(Self::Data)
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Generated => "generated",
            Self::Database => "database",
            Self::Data => "data",
        }
    }
}

/// Whether a name says that the thing is not for keeping, as `shop_test` and `tmp2.db` do.
pub fn is_scratch_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    name.split(|it: char| !it.is_ascii_alphabetic()).any(|word| is_among(word, SCRATCH_WORDS))
}

/// Whether `word` is one of the words of `list`.
pub(crate) fn is_among(word: &str, list: &str) -> bool {
    // Far quicker than splitting, and nearly always the answer.
    list.contains(word) && list.split(' ').any(|it| it == word)
}

#[cfg(test)]
mod tests {
    use super::Worth::{self, Data, Database, Generated};

    #[test]
    fn a_generated_folder_outweighs_what_it_holds() {
        for (path, worth) in [
            ("web/dist/data/seed.db", Some(Generated)),
            ("shop_test.sqlite3", Some(Generated)),
            ("shop.db-wal", Some(Generated)),
            ("latest.db", Some(Database)),
            ("infra/terraform.tfstate", Some(Database)),
            ("uploads/2025/a.png", Some(Data)),
            ("src/build.rs", None),
            ("src/cache/lru.rs", None),
            ("build", None),
        ] {
            assert_eq!(Worth::of(path), worth, "{path}");
        }
    }
}
