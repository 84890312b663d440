import fc from 'fast-check';

// Property tests repeat exactly. Set ACTECT_TEST_SEED to explore other inputs.
fc.configureGlobal({ seed: Number(process.env.ACTECT_TEST_SEED ?? 9421) });
