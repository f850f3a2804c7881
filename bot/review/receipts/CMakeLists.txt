thimble_library(receipts repos)
thimble_embed(receipts receipts_scripts scripts/is_at_commit.sh scripts/take_files.sh)
