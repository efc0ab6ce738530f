"""Portmanteau vocabularies (Khan et al.): compound words from several local cues."""
