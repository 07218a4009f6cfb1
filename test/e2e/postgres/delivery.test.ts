import '../delivery/features.suite.ts';
