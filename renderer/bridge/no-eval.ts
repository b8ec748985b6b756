import { config } from 'zod';

// Zod tries `new Function` when its first schema is made, and the page's content security policy reports that.
config({ jitless: true });
