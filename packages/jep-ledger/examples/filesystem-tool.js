// Wraps a synchronous tool, calls it, and replays the archive.
import { readFileSync, writeFileSync } from 'node:fs';
import { JEPMCPWrapper, ReplayVerifier } from '@actect/jep-ledger/node';

const archive = 'filesystem-events.jsonl';
const wrapper = new JEPMCPWrapper(archive, {
  defaultActor: 'agent:file-reader',
  defaultAuthorityScope: { filesystem: 'read-only' },
});
const readFile = wrapper.wrapTool('filesystem.read_file', (path) => readFileSync(path, 'utf8'));

writeFileSync('filesystem-sample.txt', 'Read the whole file');
console.log(readFile('filesystem-sample.txt'));
await wrapper.close();

const { verified } = await new ReplayVerifier(archive).replay();
console.log(`verified: ${verified}`);
