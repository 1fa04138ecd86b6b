//! Seeded text whose words are as unevenly frequent as those of a language.

const VOCABULARY: usize = 30_000;
const ONSETS: [&str; 20] =
    ["t", "s", "r", "c", "p", "d", "m", "b", "f", "l", "g", "h", "n", "w", "v", "st", "pr", "ch", "k", "j"];
const RHYMES: [&str; 12] = ["e", "a", "o", "i", "u", "er", "in", "at", "on", "es", "al", "ed"];

pub struct Prose {
    words: Vec<String>,
    state: u64,
}

impl Prose {
    pub fn new(seed: u64) -> Self {
        let mut prose = Self { words: Vec::new(), state: 1 };
        for rank in 0..VOCABULARY {
            let syllables = 1 + usize::from(rank > 30) + usize::from(rank > 1000);
            let word =
                (0..syllables).flat_map(|_| [ONSETS[prose.below(20)], RHYMES[prose.below(12)]]).collect();
            prose.words.push(word);
        }
        Self { state: seed, ..prose }
    }

    pub fn below(&mut self, bound: usize) -> usize {
        self.state =
            self.state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.state >> 33) as usize % bound
    }

    /// By Zipf's law: the word of rank `n` comes `n` times less often than the first.
    fn word(&mut self) -> &str {
        let rank = (VOCABULARY as f64).powf(self.below(1 << 20) as f64 / f64::from(1 << 20));
        &self.words[rank as usize - 1]
    }

    pub fn words(&mut self, count: usize) -> String {
        let mut text = String::new();
        for _ in 0..count {
            text += self.word();
            text.push(' ');
        }
        text.pop();
        text
    }

    /// About 150 bytes.
    pub fn message(&mut self) -> String {
        let count = 8 + self.below(32);
        self.words(count)
    }
}
