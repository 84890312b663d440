import { MemoryStore } from '@actect/mcp-bind';
import { storeContract } from './support/contract.js';

storeContract(async () => new MemoryStore());
