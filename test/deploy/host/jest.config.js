import base from '../../../jest.config.js';

const deploy = base.projects.find(({ displayName }) => displayName === 'root');

export default {
  ...deploy,
  rootDir: '../../..',
  testMatch: ['<rootDir>/test/deploy/host/*.inside.ts'],
  testTimeout: 240_000,
};
