module example.com/payhook

go 1.19
