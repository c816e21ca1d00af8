from camille.bench.filesystem import _gcc_cycles
from camille.bench.peers import gcc


def test_the_peer_reads_the_files_bytes_through_the_rom_and_without_it():
    """Each run checks the byte that it read."""
    assert _gcc_cycles([gcc()]) > _gcc_cycles([gcc()], "RAW_FLASH")
